#pragma once

#include "base/process.h"
#include "collect/count/count_options.h"

namespace tally {

struct CountResult {
  Profile profile;
  ExitStatus status;
  Naming naming;
};

// Runs the program and its descendants under the engine, until the program itself ends. The
// signals that would end tally are passed on to the program meanwhile.
CountResult count_program(const CountOptions& options);

}  // namespace tally

#pragma once

#include "collect/collected.h"
#include "collect/count/count_options.h"

namespace tally {

// Runs the program and its descendants under the engine, until the program itself ends. The
// signals that would end tally are passed on to the program meanwhile.
Collected count_program(const CountOptions& options);

}  // namespace tally

#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace tally {

// Lets several runs of a program read the same standard input. A file is wound back, and what comes
// through a pipe or socket is copied on its way. A terminal is left alone.
class RepeatedInput {
public:
  RepeatedInput();  // before the first run
  void rewind();    // before each later one

private:
  off_t start_ = -1;
  Descriptor copy_;
};

}  // namespace tally

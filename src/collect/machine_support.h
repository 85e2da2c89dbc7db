#pragma once

#include <string_view>

#include "base/error.h"
#include "processor/processor.h"

namespace tally {

// Throws unless this processor is the one that tally can translate and patch code for.
inline void require_x86_64(std::string_view work, std::string_view alternative) {
  if (processor::own_machine == processor::Machine::x86_64) return;
  fail("{} works only on x86-64; on this processor, {}", work, alternative);
}

inline void require_translator() {
  require_x86_64("counting or simulating a program's instructions",
                 "use 'tally sample', 'tally stat', or 'tally cc -ql' for line counts");
}

}  // namespace tally

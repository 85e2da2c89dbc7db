#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "processor/machine.h"

namespace tally {

struct PrintedInstruction {
  uint32_t size = 0;
  std::string text;
  uint64_t target = 0;  // of a direct jump or call
};

// The instruction that `code` starts with, if there is one. Only x86-64 has a choice of syntax.
std::optional<PrintedInstruction> instruction_text(processor::Machine machine,
                                                   std::string_view code, uint64_t address,
                                                   bool att_syntax);

}  // namespace tally

#pragma once

// What -ql needs to know of assembly text, and the code that it adds.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "processor/operations.h"

namespace tally::processor {

// "Untouched" is the safe answer for an instruction that writes the flags.
enum class FlagUse : uint8_t { untouched, read, overwritten };

struct Mnemonic {
  Flow flow = Flow::next;
  FlagUse flags = FlagUse::untouched;
  std::string_view target;        // the operands of a direct jump or call
  Work work = Work::computation;  // or else nop, comparison or second_branch
  bool is_frame_setup = false;
  bool must_follow_label = false;      // as the mark of an indirect jump's target must
  bool names_origin_of_table = false;  // a label that a switch measures from, and never goes to
};

// Takes each syntax that compilers write.
Mnemonic classify_instruction(std::string_view word, std::string_view operands);

// Whether this directive chooses another syntax than that of the code below.
bool changes_syntax(std::string_view directive);
std::string in_changed_syntax(const std::string& code);

// Between calls one register, which compilers rarely use, holds the base of the thread's counters.
bool names_base_register(std::string_view operands);

// The code below uses these symbols: .Ltally_counters is the unit's array, .Ltally_array holds its
// address, and the thread's distance from it is the thread-local word at __tally_lines_slot.
struct CounterCode {
  size_t number = 0;
  bool loads_base = false;
  bool may_be_threads_first = false;  // so that its counters may have to be made
  bool keeps_base_register = false;   // for a function that uses it
  bool keeps_flags = false;
  bool precedes_threads = false;  // it counts in the array itself
};
std::string increment_counter(const CounterCode& counter);
std::string load_counter_base();

// What to put in place of a conditional branch, if the counters added to a function of that many
// instructions could put its target out of reach.
std::optional<std::string> lengthened_branch(std::string_view word, std::string_view operands,
                                             size_t instructions, size_t counters);

}  // namespace tally::processor

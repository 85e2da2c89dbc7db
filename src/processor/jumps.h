#pragma once

// For x86-64's code, wherever tally runs, since only that is counted by instruction.

#include <string_view>

namespace tally::processor {

// Whether the code starts with a jump, conditional or not.
bool starts_with_jump(std::string_view code);

// The length of the instruction that the code starts with; 0 if there is none.
size_t length_of_instruction(std::string_view code);

}  // namespace tally::processor

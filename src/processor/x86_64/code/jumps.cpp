#include "processor/jumps.h"

#include "x86/decoder.h"

namespace tally::processor {
namespace {

x86::Instruction first_instruction(std::string_view code) {
  x86::Instruction instruction;
  const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
  const bool is_valid = x86::decode(bytes, code.size(), instruction) == x86::Decoded::ok;
  return is_valid ? instruction : x86::Instruction{};
}

}  // namespace

bool starts_with_jump(std::string_view code) {
  const x86::Flow flow = first_instruction(code).flow;
  return flow == x86::Flow::jump || flow == x86::Flow::branch || flow == x86::Flow::indirect_jump;
}

size_t length_of_instruction(std::string_view code) { return first_instruction(code).length; }

}  // namespace tally::processor

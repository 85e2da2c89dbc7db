#include "collect/patch/function_code.h"

#include "x86/decoder.h"

namespace tally {

std::optional<uint64_t> CodeInstruction::target() const {
  using x86::Flow;
  const bool is_direct = shape.flow == Flow::jump || shape.flow == Flow::branch ||
                         shape.flow == Flow::counted_branch || shape.flow == Flow::call ||
                         shape.flow == Flow::transaction;
  return is_direct ? std::optional(placed().branch_target()) : std::nullopt;
}

bool CodeInstruction::is_call() const {
  return shape.flow == x86::Flow::call || shape.flow == x86::Flow::indirect_call;
}

bool CodeInstruction::falls_through() const {
  using x86::Flow;
  return shape.flow != Flow::jump && shape.flow != Flow::indirect_jump && shape.flow != Flow::ret;
}

bool CodeInstruction::is_padding() const {
  constexpr uint8_t int3 = 0xcc;
  constexpr uint8_t first_of_endbr = 0xf3;
  return bytes[0] == int3 || (shape.special == x86::Special::no_op && bytes[0] != first_of_endbr);
}

std::vector<CodeInstruction> decode_range(const ElfFile& file, AddressRange range) {
  const std::string_view text = file.bytes_at(range.start);
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::vector<CodeInstruction> code;
  for (size_t offset = 0; offset < text.size() && range.start + offset < range.end;) {
    CodeInstruction instruction{.bytes = bytes + offset, .address = range.start + offset};
    if (x86::decode(bytes + offset, text.size() - offset, instruction.shape) != x86::Decoded::ok) {
      break;
    }
    offset += instruction.shape.length;
    code.push_back(instruction);
  }
  return code;
}

}  // namespace tally

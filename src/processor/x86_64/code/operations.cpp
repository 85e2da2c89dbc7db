#include "processor/operations.h"

#include <Zydis/Decoder.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace tally::processor {
namespace {

using Operands = std::span<const ZydisDecodedOperand>;

Flow flow_of_operation(const ZydisDecodedInstruction& instruction) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
      return Flow::branch;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return instruction.raw.imm[0].is_relative != 0 ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_CATEGORY_RET:
      return Flow::ret;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
      return Flow::call;
    default:
      return instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ? Flow::call : Flow::next;
  }
}

bool has_any_part(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

bool is_stack_slot(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RSP &&
         operand.mem.index == ZYDIS_REGISTER_NONE;
}

// `name` is the mnemonic, without the "v" of AVX.
Work work_of(const ZydisDecodedInstruction& instruction, Operands operands, std::string_view name) {
  if (name == "nop" || name == "endbr64") return Work::nop;
  if (name == "push" || name == "pop" || name == "leave") return Work::transfer;
  if (name == "cmp" || name == "test" || has_any_part(name, {"comi"})) return Work::comparison;
  if (has_any_part(name, {"cmov", "set", "blend", "min", "max", "sbb", "adc", "andn"})) {
    return Work::selection;
  }
  const bool moves = instruction.meta.category == ZYDIS_CATEGORY_DATAXFER ||
                     instruction.meta.category == ZYDIS_CATEGORY_CONVERT;
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || name == "lea" || is_stack_slot(operand))
      continue;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) return Work::store;
    if (moves) return Work::load;
  }
  const bool is_register = !operands.empty() && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
  const bool zeroes = has_any_part(name, {"xor"}) && is_register &&
                      operands.back().type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      operands[operands.size() - 2].reg.value == operands.back().reg.value;
  const bool moves_stack = is_register && operands[0].reg.value == ZYDIS_REGISTER_RSP;
  return moves || zeroes || moves_stack ? Work::transfer : Work::computation;
}

// Scalar code also has whole vectors in its moves, and in the bit operations of abs and negation.
bool is_vector_operation(Work work, Operands operands, std::string_view name) {
  constexpr size_t smallest_vector = 128;
  if (work <= Work::load || operands.empty() || operands[0].size < smallest_vector) return false;
  if (work == Work::store) return true;
  const bool is_packed = name.starts_with('p') || name.ends_with("ps") || name.ends_with("pd");
  return is_packed && (name.starts_with('p') || !has_any_part(name, {"and", "or", "blend"}));
}

template <typename Number>
Number number_at(const char* bytes) {
  Number number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

uint64_t first_bytes(std::string_view code, size_t length) {
  if (length == sizeof(uint64_t) && code.size() >= length) return number_at<uint64_t>(code.data());
  uint64_t bytes = 0;
  std::memcpy(&bytes, code.data(), std::min({length, code.size(), sizeof bytes}));
  return bytes;
}

constexpr unsigned slot_bits = 13;
size_t slot_of(uint64_t bytes) { return bytes * 0x9e3779b97f4a7c15 >> (64 - slot_bits); }

}  // namespace

OperationReader::Encoding OperationReader::decode(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  ZydisDecodedOperand all[ZYDIS_MAX_OPERAND_COUNT];
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, all))) {
    return {};
  }
  const Operands operands(all, instruction.operand_count_visible);
  std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
  if (name.starts_with('v')) name.remove_prefix(1);

  const auto& raw = instruction.raw;
  Encoding encoding{.start_length = raw.disp.size != 0     ? raw.disp.offset
                                    : raw.imm[0].size != 0 ? raw.imm[0].offset
                                                           : instruction.length};
  encoding.start = first_bytes(code, encoding.start_length);
  Operation& operation = encoding.operation;
  operation = {.length = instruction.length, .flow = flow_of_operation(instruction)};
  if (operation.flow != Flow::next) {
    operation.work = name == "jp" ? Work::second_branch : Work::control;
    encoding.is_relative = true;
    encoding.distance_size = raw.imm[0].is_relative != 0 ? raw.imm[0].size / 8 : 0;
  } else {
    operation.work = work_of(instruction, operands, name);
    operation.is_vector = is_vector_operation(operation.work, operands, name);
    operation.uses_stack_slot = name != "lea" && std::ranges::any_of(operands, is_stack_slot);
    operation.is_step =
        name == "inc" || name == "dec" || name == "add" || name == "sub" || name == "lea";
  }
  // A copy of a branch may test the opposite condition.
  if (operation.flow != Flow::branch) operation.name = static_cast<uint16_t>(instruction.mnemonic);

  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || raw.disp.size != 32) continue;
    encoding.is_relative = operand.mem.base == ZYDIS_REGISTER_RIP;
    encoding.may_name_table = encoding.is_relative ? name == "lea" : operand.mem.scale == 8;
  }
  return encoding;
}

// No start is the beginning of another, so the first that matches is right.
const OperationReader::Encoding& OperationReader::encoding_of(std::string_view code) {
  encodings_.resize(size_t{1} << slot_bits);
  const uint64_t bytes = first_bytes(code, sizeof bytes);
  for (size_t length = 1; length < sizeof bytes; ++length) {
    const uint64_t start = bytes & ((uint64_t{1} << 8 * length) - 1);
    const Encoding& known = encodings_[slot_of(start)];
    if (known.start == start && known.start_length == length &&
        known.operation.length <= code.size())
      return known;
  }
  const Encoding encoding = decode(code);
  return encodings_[slot_of(encoding.start)] = encoding;
}

Operation OperationReader::read(std::string_view code, uint64_t address) {
  if (code.empty()) return {};
  const Encoding& encoding = encoding_of(code);
  Operation operation = encoding.operation;
  const char* distance = code.data() + encoding.start_length;
  const uint64_t end = address + operation.length;
  if (encoding.distance_size == 1) operation.target = end + number_at<int8_t>(distance);
  if (encoding.distance_size == 4) operation.target = end + number_at<int32_t>(distance);
  return operation;
}

std::optional<JumpTable> OperationReader::table_named_by(std::string_view code, uint64_t address) {
  const Encoding& encoding = encoding_of(code);
  if (!encoding.may_name_table) return std::nullopt;
  const uint64_t base = encoding.is_relative ? address + encoding.operation.length : 0;
  return {{base + number_at<int32_t>(code.data() + encoding.start_length), encoding.is_relative}};
}

bool may_be_vector_operation(std::string_view code) {
  const auto is_prefix = [](char c) {
    return c == '\x66' || c == '\xf2' || c == '\xf3' || (c & 0xf0) == 0x40;
  };
  while (!code.empty() && is_prefix(code.front())) code.remove_prefix(1);
  if (code.size() < 2) return false;
  const auto second = static_cast<uint8_t>(code[1]);
  const bool is_jump_or_extension = 0x80 <= second && second <= 0xbf;
  const bool is_vex = code[0] == '\xc4' || code[0] == '\xc5' || code[0] == '\x62';
  return is_vex || (code[0] == '\x0f' && !is_jump_or_extension);
}

// Code at fixed addresses has whole addresses in its tables; other code has 32-bit distances.
std::optional<uint64_t> table_target(const JumpTable& table, std::string_view entries,
                                     size_t index) {
  const size_t width = table.is_relative ? sizeof(int32_t) : sizeof(uint64_t);
  if (index >= entries.size() / width) return std::nullopt;
  const char* entry = entries.data() + index * width;
  return table.is_relative ? table.address + number_at<int32_t>(entry) : number_at<uint64_t>(entry);
}

Prologue prologue_of(std::string_view code) {
  constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view push_and_set_rbp = "\x55\x48\x89\xe5";
  if (code.starts_with(endbr64)) code.remove_prefix(endbr64.size());
  if (!code.starts_with(push_and_set_rbp)) return Prologue::frameless;
  code.remove_prefix(push_and_set_rbp.size());
  const bool pushes = code.starts_with('\x53') || code.starts_with('\x41');  // %rbx, or %r8 to %r15
  return pushes ? Prologue::frame_and_saved_registers : Prologue::frame;
}

}  // namespace tally::processor

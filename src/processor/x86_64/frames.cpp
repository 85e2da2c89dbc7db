#include <Zydis/Zydis.h>

#include <deque>
#include <unordered_set>
#include <utility>

#include "processor/frames.h"

namespace tally::processor {
namespace {

struct FullInstruction {
  ZydisDecodedInstruction head;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

  bool decode(std::string_view code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &head, operands));
  }

  bool has(size_t operand, ZydisRegister name) const {
    return operand < head.operand_count_visible &&
           operands[operand].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[operand].reg.value == name;
  }

  bool writes(ZydisRegister name) const {
    for (size_t index = 0; index < head.operand_count; ++index) {
      const ZydisDecodedOperand& operand = operands[index];
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
          (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
          ZydisRegisterGetLargestEnclosing(head.machine_mode, operand.reg.value) == name) {
        return true;
      }
    }
    return false;
  }

  // What it adds to the stack pointer, if that is a constant other than zero.
  int64_t stack_change() const {
    if (head.meta.category == ZYDIS_CATEGORY_PUSH) return -8;
    if (head.meta.category == ZYDIS_CATEGORY_POP) return 8;
    if (!has(0, ZYDIS_REGISTER_RSP) || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return 0;
    if (head.mnemonic == ZYDIS_MNEMONIC_ADD) return operands[1].imm.value.s;
    return head.mnemonic == ZYDIS_MNEMONIC_SUB ? -operands[1].imm.value.s : 0;
  }
};

// A value in terms of what rsp or rbp held where the search began.
struct StackPlace {
  uint8_t base = 0;
  int64_t offset = 0;
  bool operator==(const StackPlace&) const = default;
};
using KnownPlace = std::optional<StackPlace>;
constexpr StackPlace first_rbp{frame_pointer};

KnownPlace moved(KnownPlace place, int64_t distance) {
  if (place) place->offset += distance;
  return place;
}

// One way through a function, and what it has done to the two registers so far.
struct FramePath {
  uint64_t address = 0;
  KnownPlace rsp = StackPlace{stack_pointer};
  KnownPlace rbp = first_rbp;
  KnownPlace rbp_loaded_from;
  KnownPlace first_rbp_stored_at;
  bool has_called = false;

  void execute(const FullInstruction& instruction) {
    const ZydisMnemonic name = instruction.head.mnemonic;
    const ZydisDecodedOperand* const operands = instruction.operands;
    const bool is_move = name == ZYDIS_MNEMONIC_MOV;
    if (name == ZYDIS_MNEMONIC_LEAVE) {
      rsp = moved(rbp, 8);
      return load_rbp(rbp);
    }
    if (const int64_t change = instruction.stack_change()) {
      const KnownPlace before = std::exchange(rsp, moved(rsp, change));
      if (instruction.has(0, ZYDIS_REGISTER_RBP)) change < 0 ? store_rbp(rsp) : load_rbp(before);
      return;
    }
    if (is_move && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY) {
      if (instruction.has(1, ZYDIS_REGISTER_RBP)) store_rbp(place_of(operands[0]));
      return;
    }
    const bool loads = is_move && operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    if (loads && instruction.has(0, ZYDIS_REGISTER_RBP)) return load_rbp(place_of(operands[1]));
    const bool copies = (is_move && !loads) || name == ZYDIS_MNEMONIC_LEA;
    const KnownPlace result = copies ? place_of(operands[1]) : std::nullopt;
    if (instruction.writes(ZYDIS_REGISTER_RSP)) rsp = result;
    if (instruction.writes(ZYDIS_REGISTER_RBP)) {
      rbp = result;
      rbp_loaded_from.reset();
    }
  }

  // For a path that has come to a return.
  std::optional<FrameShape> shape() const {
    if (!rsp && !has_called) {
      FrameShape shape = frame_by_frame_pointer;
      shape.caller = FrameShape::Caller::on_other_stack;
      return shape;
    }
    if (!rsp || rsp->offset < 0 || rsp->offset >= INT32_MAX / 2) return std::nullopt;
    FrameShape shape{rsp->base, static_cast<int32_t>(rsp->offset) - return_address_offset};
    if (rbp == first_rbp) return shape;
    if (!rbp_loaded_from || rbp_loaded_from->base != rsp->base) return std::nullopt;
    shape.saved_frame_pointer = rbp_loaded_from->offset - shape.size;
    return shape;
  }

private:
  // The value of a register operand, or the address of a memory operand.
  KnownPlace place_of(const ZydisDecodedOperand& operand) const {
    const auto value_of = [&](ZydisRegister name) {
      return name == ZYDIS_REGISTER_RSP ? rsp : name == ZYDIS_REGISTER_RBP ? rbp : std::nullopt;
    };
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return value_of(operand.reg.value);
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE) {
      return std::nullopt;
    }
    return moved(value_of(operand.mem.base), operand.mem.disp.value);
  }

  void store_rbp(KnownPlace slot) {
    if (rbp == first_rbp && !first_rbp_stored_at) first_rbp_stored_at = slot;
  }

  void load_rbp(KnownPlace slot) {
    rbp = slot && slot == first_rbp_stored_at ? KnownPlace(first_rbp) : std::nullopt;
    rbp_loaded_from = slot;
  }
};

bool ends_path(const FullInstruction& instruction) {
  const ZydisMnemonic name = instruction.head.mnemonic;
  return name == ZYDIS_MNEMONIC_INT3 || name == ZYDIS_MNEMONIC_UD2 || name == ZYDIS_MNEMONIC_HLT;
}

// Paths that cross fewer calls go first, since a call may never return.
std::optional<FrameShape> frame_by_return(uint64_t address,
                                          const std::function<std::string(uint64_t)>& code_at) {
  constexpr size_t most_instructions = 2000;
  std::deque<FramePath> paths = {{address}};
  std::unordered_set<uint64_t> seen;
  std::string block;
  uint64_t block_start = 0;
  while (!paths.empty() && seen.size() < most_instructions) {
    FramePath path = paths.front();
    paths.pop_front();
    if (!seen.insert(path.address).second) continue;
    if (path.address < block_start ||
        path.address - block_start + ZYDIS_MAX_INSTRUCTION_LENGTH > block.size()) {
      block = code_at(block_start = path.address);
    }
    FullInstruction instruction;
    if (!instruction.decode(std::string_view(block).substr(path.address - block_start))) continue;
    path.address += instruction.head.length;
    const ZydisInstructionCategory category = instruction.head.meta.category;
    const ZydisDecodedOperand& operand = instruction.operands[0];
    const bool jumps = category == ZYDIS_CATEGORY_UNCOND_BR;
    const bool jumps_to_library = jumps && operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                                  operand.mem.base == ZYDIS_REGISTER_RIP;
    if (category == ZYDIS_CATEGORY_RET || jumps_to_library) {
      if (const auto shape = path.shape()) return shape;
    } else if (category == ZYDIS_CATEGORY_CALL) {
      path.has_called = true;
      paths.push_back(path);
    } else if (jumps || category == ZYDIS_CATEGORY_COND_BR) {
      if (operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) continue;
      paths.push_front(path);
      paths.front().address += operand.imm.value.u;
      if (!jumps) paths.push_front(path);
    } else if (!ends_path(instruction)) {
      path.execute(instruction);
      paths.push_front(path);
    }
  }
  return std::nullopt;
}

// Whether the code holds `mov offset(%reg), %rsp`.
bool loads_stack_pointer(std::string_view code) {
  for (size_t at = 0; at + 4 <= code.size(); ++at) {
    if ((code[at] & 0xfe) == 0x48 && code[at + 1] == '\x8b' && (code[at + 2] & 0xf8) == 0x60) {
      return true;
    }
  }
  return false;
}

}  // namespace

uint64_t fixed_frame_size(std::string_view code) {
  int64_t size = 0;
  for (FullInstruction instruction;
       instruction.decode(code) && instruction.head.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE;
       code.remove_prefix(instruction.head.length)) {
    size -= instruction.stack_change();
  }
  return size > 0 ? static_cast<uint64_t>(size) : 0;
}

std::optional<FrameShape> infer_frame(uint64_t address,
                                      const std::function<std::string(uint64_t)>& code_at) {
  constexpr size_t switch_and_call = 12;
  const auto shape = frame_by_return(address, code_at);
  if (shape && shape->caller == FrameShape::Caller::on_other_stack) return shape;
  if (!loads_stack_pointer(code_at(address - switch_and_call).substr(0, switch_and_call)))
    return shape;
  return FrameShape{.caller = FrameShape::Caller::none};
}

}  // namespace tally::processor

#include "processor/frames.h"

#include <deque>
#include <unordered_set>

namespace tally::processor {
namespace {

using namespace aarch64;

// `add` or `sub` of a constant, which is also how sp is copied.
struct Addition {
  unsigned target = 0;
  unsigned source = 0;
  int64_t amount = 0;
};

std::optional<Addition> as_addition(uint32_t word) {
  if ((word & 0xbf800000) != 0x91000000) return std::nullopt;
  const int64_t amount = int64_t{bits(word, 10, 12)} << 12 * bits(word, 22, 1);
  return Addition{bits(word, 0, 5), bits(word, 5, 5), bits(word, 30, 1) != 0 ? -amount : amount};
}

// A load or store of one or two registers at a constant distance from sp.
struct StackAccess {
  static constexpr unsigned other = 32;  // than a whole general register

  bool loads = false;
  unsigned registers[2] = {other, other};
  int64_t offset = 0;
  int64_t stack_change = 0;
};

std::optional<StackAccess> as_stack_access(uint32_t word) {
  if (bits(word, 5, 5) != stack_pointer) return std::nullopt;
  const bool is_vector = bits(word, 26, 1) != 0;
  StackAccess access{.loads = bits(word, 22, 1) != 0};
  const auto index = [&](int64_t distance, bool writes_back, bool is_before) {
    access.offset = writes_back && !is_before ? 0 : distance;
    access.stack_change = writes_back ? distance : 0;
  };
  if ((word & 0x3a000000) == 0x28000000) {  // ldp and stp
    const unsigned size = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
    index(signed_bits(word, 15, 7) * size, bits(word, 23, 1) != 0, bits(word, 24, 1) != 0);
    if (is_vector || size != 8) return access;
    access.registers[1] = bits(word, 10, 5);
  } else if ((word & 0x3b200000) == 0x38000000) {  // with a signed offset
    index(signed_bits(word, 12, 9), bits(word, 10, 1) != 0, bits(word, 11, 1) != 0);
    if (is_vector || bits(word, 30, 2) != 3) return access;
  } else if ((word & 0xff800000) == 0xf9000000) {  // with a scaled one
    access.offset = int64_t{8} * bits(word, 10, 12);
  } else {
    return std::nullopt;
  }
  access.registers[0] = bits(word, 0, 5);
  return access;
}

// A value in terms of what sp or x29 held where the search began.
struct StackPlace {
  uint8_t base = 0;
  int64_t offset = 0;
  bool operator==(const StackPlace&) const = default;
};
using KnownPlace = std::optional<StackPlace>;

KnownPlace moved(KnownPlace place, int64_t distance) {
  if (place) place->offset += distance;
  return place;
}

// What has become of x29 or x30, whose value at the return is the caller's.
struct KeptRegister {
  bool has_first_value = true;
  KnownPlace first_stored_at;
  KnownPlace loaded_from;

  void overwrite() { *this = {false, first_stored_at, std::nullopt}; }
  void store(KnownPlace slot) {
    if (has_first_value && !first_stored_at) first_stored_at = slot;
  }
  void load(KnownPlace slot) { *this = {slot && slot == first_stored_at, first_stored_at, slot}; }

  // False if the value comes from nowhere that is known.
  bool find(StackPlace end, std::optional<int32_t>& saved) const {
    saved.reset();
    if (has_first_value) return true;
    if (!loaded_from || loaded_from->base != end.base) return false;
    saved = loaded_from->offset - end.offset;
    return true;
  }
};

// One way through a function, and what it has done to the registers so far.
struct FramePath {
  uint64_t address = 0;
  KnownPlace sp = StackPlace{stack_pointer};
  KnownPlace fp = StackPlace{frame_pointer};
  KeptRegister x29;
  KeptRegister x30;

  void execute(uint32_t word) {
    if (const auto addition = as_addition(word)) {
      const KnownPlace source = addition->source == stack_pointer   ? sp
                                : addition->source == frame_pointer ? fp
                                                                    : std::nullopt;
      return write(addition->target, moved(source, addition->amount));
    }
    if (const auto access = as_stack_access(word)) {
      for (const int64_t index : {0, 1}) {
        move(access->registers[index], moved(sp, access->offset + 8 * index), access->loads);
      }
      sp = moved(sp, access->stack_change);
      return;
    }
    const bool adds_register = (word & 0xbfe00000) == 0x8b200000;
    const bool masks = (word & 0xff800000) == 0x92000000;
    if (adds_register || masks) write(bits(word, 0, 5), std::nullopt);
  }

  // For a path that has come to a return.
  std::optional<FrameShape> shape() const {
    if (!sp || sp->offset < 0 || sp->offset >= INT32_MAX / 2) return std::nullopt;
    FrameShape shape{sp->base, static_cast<int32_t>(sp->offset)};
    if (!x30.find(*sp, shape.saved_return_address)) return std::nullopt;
    return x29.find(*sp, shape.saved_frame_pointer) ? std::optional(shape) : std::nullopt;
  }

private:
  void write(unsigned number, KnownPlace value) {
    if (number == stack_pointer) sp = value;
    if (number == return_register) x30.overwrite();
    if (number != frame_pointer) return;
    fp = value;
    x29.overwrite();
  }

  void move(unsigned number, KnownPlace slot, bool loads) {
    if (number != frame_pointer && number != return_register) return;
    KeptRegister& kept = number == frame_pointer ? x29 : x30;
    loads ? kept.load(slot) : kept.store(slot);
    if (loads && number == frame_pointer) fp.reset();
  }
};

// Stubs and tail calls jump through x16 or x17, and a switch through another register.
bool leaves_function(uint32_t word) {
  return is_return(word) || (is_indirect_jump(word) && bits(word, 6, 4) == 8);
}

}  // namespace

uint64_t fixed_frame_size(std::string_view code) {
  FramePath path;
  for (size_t at = 0; at < code.size(); at += instruction_size) {
    const uint32_t word = word_at(code, at);
    if (target_of(word, 0) || is_call(word) || is_return(word) || is_indirect_jump(word)) break;
    const FramePath before = path;
    path.execute(word);
    if (!path.sp) return static_cast<uint64_t>(std::max<int64_t>(-before.sp->offset, 0));
  }
  return static_cast<uint64_t>(std::max<int64_t>(-path.sp->offset, 0));
}

// Paths that cross fewer calls go first, since a call may never return.
std::optional<FrameShape> infer_frame(uint64_t address,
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
    if (path.address - block_start >= block.size()) block = code_at(block_start = path.address);
    const uint32_t word = word_at(block, path.address - block_start);
    const auto target = target_of(word, path.address);
    path.address += instruction_size;
    if (leaves_function(word)) {
      if (const auto shape = path.shape()) return shape;
    } else if (is_call(word)) {
      path.x30.overwrite();
      paths.push_back(path);
    } else if (target) {
      paths.push_front(path);
      paths.front().address = *target;
      if (!is_direct_jump(word)) paths.push_front(path);
    } else if (!is_trap(word) && !is_indirect_jump(word)) {
      path.execute(word);
      paths.push_front(path);
    }
  }
  return std::nullopt;
}

}  // namespace tally::processor

#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "unwind/frame_rule.h"
#include "unwind/registers.h"

namespace tally::unwind {

// The process whose stack is walked. All addresses are run-time addresses.
class Target : public StackMemory {
public:
  // Null without CFI. The rule must stay valid until the next call of rule_at().
  virtual const FrameRule* rule_at(uint64_t address) = 0;
  virtual bool is_code(uint64_t address) = 0;
  // The 8 bytes of code that end at the address, or nothing if they cannot be read.
  virtual std::optional<uint64_t> code_before(uint64_t address) = 0;
  // Whether code without CFI is where a program starts.
  virtual bool is_entry_point(uint64_t address) = 0;
  // The likely frame of code without CFI whose next instruction is at `address`.
  virtual std::optional<processor::FrameShape> infer_frame(uint64_t /*address*/) { return {}; }
  // The same for generated code, whose bytes are not at hand, by what lies on its stack.
  virtual std::optional<processor::FrameShape> recognise_frame(uint64_t /*address*/,
                                                               uint64_t /*sp*/) {
    return {};
  }
  // Asked when the CFA of the frame at `address` depends on a register that is unknown.
  virtual std::optional<uint64_t> find_cfa(uint64_t /*address*/, uint64_t /*sp*/) { return {}; }

protected:
  ~Target() = default;
};

struct Walk {
  size_t depth = 0;
  bool reached_root = false;
  bool stopped_at_switch = false;  // the next frame is on another stack, which could not be read
};

// Whether the first frame was stopped at any instruction, or is about to be returned to.
enum class Start : uint8_t { interrupted, at_return };

// Fills `frames`, innermost first, with an address inside each frame's current instruction. Code
// without CFI is crossed by its inferred frame, or by its frame pointer. Each frame's stack
// pointer goes to `stack_pointers`, as far as that reaches.
Walk walk(Target& target, Registers registers, std::span<uint64_t> frames,
          Start start = Start::interrupted, std::span<uint64_t> stack_pointers = {});

// Whether an address lies in the few instructions at a binary's entry point, which is 0 for none.
inline bool is_start_code(uint64_t entry, uint64_t address) {
  constexpr uint64_t longest_start_code = 80;
  return entry != 0 && address - entry < longest_start_code;
}

}  // namespace tally::unwind

#include "engine/translate/flags.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/calls/inlined_calls.h"
#include "engine/code/code_map.h"
#include "engine/code/decode_cache.h"
#include "engine/translate/code_cache.h"

namespace tally::engine {
namespace {

bool has_fault_handler;
std::atomic<bool> has_handled_fault;

auto accesses_of(const x86::Instruction& instruction) {
  return std::span(instruction.accesses, instruction.access_count);
}

// 0 if it is unknown.
uint64_t take_return_address(OpenCalls& calls) {
  if (calls.return_address != 0) return std::exchange(calls.return_address, 0);
  const InlinedId call = call_returned_from(calls.inlined);
  if (call == 0) return 0;
  calls.inlined = inlined_info(call).caller;
  return inlined_info(call).return_address;
}

}  // namespace

void note_fault_handler() {
  if (!std::exchange(has_fault_handler, true) && settings.simulates()) empty_cache();
}

void note_handled_fault() {
  if (has_handled_fault) return;
  const EngineLock lock;
  if (!has_handled_fault.exchange(true)) empty_cache();
}

bool keeps_flags_for_faults(bool is_first_tier) {
  return is_first_tier ? has_fault_handler : has_handled_fault.load();
}

uint16_t live_flags_before(const x86::Instruction& instruction, uint16_t live_after,
                           bool keeps_for_faults) {
  if (keeps_for_faults && instruction.may_fault) {
    // The stack and globals fault only when the program is beyond caring about dead flags.
    const auto is_fixed = [](const x86::Access& access) {
      return access.base == x86::rsp || access.base == x86::rip;
    };
    if (instruction.access_count == 0 || !std::ranges::all_of(accesses_of(instruction), is_fixed))
      return x86::status_flags;
  }
  return (live_after & ~instruction.flags_overwritten) | instruction.flags_read;
}

uint16_t live_flags_at(uint64_t address, OpenCalls calls, uint16_t flags, bool keeps_for_faults) {
  constexpr int horizon = 24;
  uint16_t live = 0;
  uint16_t undecided = flags;
  const CodeRegion* region = nullptr;
  for (int step = 0; step < horizon && undecided != 0; ++step) {
    if (region == nullptr) region = find_code(address);
    x86::PlacedInstruction instruction{.bytes = pointer(address), .address = address};
    if (region == nullptr || !region->is_settled() || !region->contains(address) ||
        decode_cached(instruction.bytes, pointer(region->end), instruction.shape) !=
            x86::Decoded::ok) {
      break;
    }
    live |= undecided & live_flags_before(*instruction.shape, 0, keeps_for_faults);
    undecided &= ~(live | instruction->flags_overwritten);
    address = instruction.end();
    if (instruction->flow == x86::Flow::next) {
      // What it writes to the stack may be what the next return takes.
      const auto writes_stack = [](const x86::Access& access) {
        return access.modifies && access.base == x86::rsp;
      };
      if (std::ranges::any_of(accesses_of(*instruction.shape), writes_stack) ||
          instruction->special == x86::Special::loads_stack_pointer) {
        calls = {};
      }
    } else if (instruction->flow == x86::Flow::ret) {
      address = take_return_address(calls);
      region = nullptr;
    } else if (instruction->flow == x86::Flow::call || instruction->flow == x86::Flow::jump) {
      if (instruction->flow == x86::Flow::call) calls = {.return_address = address};
      address = instruction.branch_target();
    } else {
      break;
    }
  }
  return live | undecided;
}

void keep_fault_notes(Archive& archive) {
  bool has_handled = has_handled_fault;
  archive.keep(has_fault_handler, has_handled);
  has_handled_fault = has_handled;
}

}  // namespace tally::engine

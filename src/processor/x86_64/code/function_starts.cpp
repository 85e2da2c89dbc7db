// A function starts where a call goes. One that is reached only through a pointer starts after code
// that cannot fall through, at a place that no jump goes to or passes over.

#include "processor/x86_64/code/function_starts.h"

#include <algorithm>
#include <utility>

#include "x86/decoder.h"

namespace tally::processor::x86_64 {
namespace {

// An instruction, other than padding, that the one before it cannot fall into.
struct Resumption {
  uint64_t address = 0;
  bool follows_switch = false;  // there was a jump through a table since the last one
  bool is_prologue = false;
};

constexpr std::string_view indirect_branch_target = "\xf3\x0f\x1e\xfa";  // endbr64
constexpr uint64_t longest_dispatch = 48;  // bytes from reading a switch's table to its jump

struct Jump {
  uint64_t from = 0;
  uint64_t to = 0;
};

struct Sweep {
  std::vector<uint64_t> call_targets;
  std::vector<Jump> jumps;
  std::vector<Resumption> resumptions;
  std::vector<uint64_t> may_be_called;  // those, and what follows a call, which need not return
};

bool is_prologue(const x86::Instruction& instruction, std::string_view bytes) {
  constexpr uint8_t push_register = 0x50;
  return (instruction.length <= 2 && (instruction.opcode & 0xf8) == push_register) ||
         bytes.starts_with(indirect_branch_target) || bytes.starts_with("\x48\x83\xec") ||
         bytes.starts_with("\x48\x81\xec");  // sub $N, %rsp
}

void sweep_stretch(const CodeStretch& stretch, Sweep& sweep) {
  using x86::Flow;
  std::string_view code = stretch.bytes;
  Flow previous = Flow::ret;
  bool has_switch = false;
  uint64_t last_table_read = 0;
  for (uint64_t address = stretch.address; !code.empty();) {
    x86::Instruction shape;
    const x86::PlacedInstruction instruction{&shape, reinterpret_cast<const uint8_t*>(code.data()),
                                             address};
    if (x86::decode(instruction.bytes, code.size(), shape) != x86::Decoded::ok) return;
    const bool starts_frame = is_prologue(shape, code);
    const bool is_padding =
        code.starts_with('\xcc') || (shape.special == x86::Special::no_op && !starts_frame);
    if (!is_padding) {
      if (previous == Flow::ret || previous == Flow::jump || previous == Flow::indirect_jump ||
          previous == Flow::trap) {
        sweep.resumptions.push_back({address, std::exchange(has_switch, false), starts_frame});
        sweep.may_be_called.push_back(address);
        if (code.starts_with(indirect_branch_target)) sweep.call_targets.push_back(address);
      } else if (previous == Flow::call) {
        sweep.may_be_called.push_back(address);
      }
      previous = shape.flow;
    }
    if (shape.flow == Flow::call && instruction.branch_target() != instruction.end()) {
      sweep.call_targets.push_back(instruction.branch_target());
    } else if (shape.flow == Flow::jump || shape.flow == Flow::branch) {
      sweep.jumps.push_back({address, instruction.branch_target()});
    }
    if (!is_padding && shape.operand.index != x86::no_register && shape.operand.scale_log2 >= 2) {
      last_table_read = address;
    }
    has_switch |= shape.flow == Flow::indirect_jump && address - last_table_read < longest_dispatch;
    address += shape.length;
    code.remove_prefix(shape.length);
  }
}

// The jumps within functions, all turned to go forwards, and sorted. A jump to or past the start of
// another function is a tail call, and says nothing.
std::vector<Jump> spans_of_jumps(const std::vector<Jump>& jumps,
                                 const std::vector<uint64_t>& starts) {
  std::vector<Jump> spans;
  for (const auto& [from, to] : jumps) {
    const auto [low, high] = std::minmax(from, to);
    const auto next_start = std::ranges::upper_bound(starts, low);
    if (next_start == starts.end() || *next_start > high) spans.push_back({low, high});
  }
  std::ranges::sort(spans, {}, &Jump::from);
  return spans;
}

}  // namespace

std::vector<uint64_t> guess_function_starts(const std::vector<CodeStretch>& stretches) {
  Sweep sweep;
  for (const CodeStretch& stretch : stretches) sweep_stretch(stretch, sweep);

  std::vector<uint64_t> called;
  for (const uint64_t target : sweep.call_targets) {
    if (std::ranges::binary_search(sweep.may_be_called, target)) called.push_back(target);
  }
  std::vector<uint64_t> bounds = called;
  for (const auto& [start, bytes] : stretches)
    bounds.insert(bounds.end(), {start, start + bytes.size()});
  std::ranges::sort(bounds);

  std::vector<uint64_t> starts = std::move(called);
  const std::vector<Jump> spans = spans_of_jumps(sweep.jumps, bounds);
  auto span = spans.begin();
  auto bound = bounds.begin();
  uint64_t spanned_up_to = 0;
  bool is_in_switch = false;
  for (const auto& [address, follows_switch, starts_frame] : sweep.resumptions) {
    for (; span != spans.end() && span->from < address; ++span) {
      spanned_up_to = std::max(spanned_up_to, span->to);
    }
    is_in_switch |= follows_switch;
    for (; bound != bounds.end() && *bound <= address; ++bound) is_in_switch = false;
    // No jump that can be seen leads to the cases of a switch.
    if (address <= spanned_up_to || (is_in_switch && !starts_frame)) continue;
    starts.push_back(address);
    is_in_switch = false;
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return starts;
}

}  // namespace tally::processor::x86_64

#include "collect/patch/trampolines.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"
#include "x86/relocator.h"

namespace tally {
namespace {

constexpr size_t most_bytes_per_function = 96;
constexpr size_t most_bytes_per_instruction = 48;

// The assembler writes code where it is to run. So it is told that the module lies as far from
// tally's buffer as it does from the trampolines in the program.
class TrampolineWriter {
public:
  TrampolineWriter(const ElfFile& file, const Placement& placement, size_t size_limit)
      : file_(file),
        placement_(placement),
        result_{std::vector<uint8_t>(size_limit)},
        start_(result_.code.data()),
        a_(start_),
        shift_(reinterpret_cast<uintptr_t>(start_) - placement.code_address + placement.bias) {
    a_.put(placement.routines);
  }

  void add(const PatchedFunction& function, uint32_t probe) {
    copies_.clear();
    branches_.clear();
    while ((a_.position() - start_) % 16 != 0) a_.raw(0xcc);
    for (const Detour& detour : function.detours) {
      const bool is_entry = detour[0].address == function.entry;
      if (is_entry && function.island) add_short_jump(function.entry, *function.island);
      add_jump_here(is_entry ? function.island.value_or(function.entry) : detour[0].address);
      if (is_entry) emit_entry(function, probe);
      for (const MovedInstruction& instruction : detour) emit_copy(instruction);
      const MovedInstruction& last = detour.back();
      if (last.falls_through() && !last.is_call()) a_.jmp(in_module(last.end()));
    }
    for (const auto& [end, target] : branches_) {
      const auto copy = copies_.find(target);
      if (copy == copies_.end()) continue;
      x86::Assembler(end - sizeof(int32_t)).put(static_cast<int32_t>(copy->second - end));
    }
  }

  Trampolines finish() {
    result_.code.resize(a_.position() - start_);
    std::ranges::sort(result_.patches, {}, &meter::Patch::address);
    return std::move(result_);
  }

private:
  const void* in_module(uint64_t address) const {
    return reinterpret_cast<const void*>(address + shift_);  // NOLINT(performance-no-int-to-ptr)
  }
  x86::Mem routine(size_t offset) const { return x86::near_code(start_ + offset); }
  uint64_t address_in_program(const uint8_t* position) const {
    return placement_.code_address + (position - start_);
  }

  // Bytes that are not written keep their value, until a later patch overlaps them.
  x86::Assembler add_patch(uint64_t address) {
    meter::Patch& patch = result_.patches.emplace_back(meter::Patch{placement_.bias + address});
    const std::string_view original = file_.bytes_at(address);
    if (original.size() < meter::jump_size) fail("a function lies at the very end of its code");
    std::memcpy(patch.original, original.data(), meter::jump_size);
    std::memcpy(patch.replacement, original.data(), meter::jump_size);
    return x86::Assembler(patch.replacement);
  }

  void add_short_jump(uint64_t from, uint64_t to) { add_patch(from).raw(0xeb, to - (from + 2)); }

  void add_jump_here(uint64_t from) {
    const uint64_t end_of_jump = placement_.bias + from + meter::jump_size;
    x86::Assembler jump = add_patch(from);
    jump.raw(0xe9);
    jump.put(static_cast<uint32_t>(address_in_program(a_.position()) - end_of_jump));
  }

  void push_constant(uint32_t value) {
    a_.raw(0x68);
    a_.put(value);
  }

  // Changes no register. What follows it runs once the library is done.
  void emit_enter(uint32_t number) {
    constexpr int push_and_jump = 12;
    push_constant(number);
    const uint8_t* const literal = a_.position() + push_and_jump;
    a_.push(x86::near_code(literal));
    a_.jmp(routine(offsetof(meter::Routines, enter)));
    a_.put(address_in_program(literal + sizeof(uint64_t)));
  }

  void emit_entry(const PatchedFunction& function, uint32_t probe) {
    if (function.address_of_frame != 0) {
      constexpr int two_leas_and_jump = 20;
      a_.lea(x86::rdx, x86::near_code(a_.position() + two_leas_and_jump));
      a_.lea(x86::rcx, x86::near_code(in_module(function.address_of_frame)));
      a_.jmp(routine(offsetof(meter::Routines, backtrace)));
    }
    if (function.hook) emit_enter(*function.hook);
    if (function.is_probed) emit_enter(probe);
  }

  void emit_copy(const MovedInstruction& instruction) {
    copies_[instruction.address] = a_.position();
    if (instruction.is_call()) return emit_call(instruction);
    if (const auto target = instruction.target()) {
      if (instruction.shape.flow == x86::Flow::jump) {
        a_.jmp(in_module(*target));
      } else {
        a_.jump_if(instruction.placed().condition(), in_module(*target));
      }
      branches_.emplace_back(a_.position(), *target);
      return;
    }
    relocate(instruction);
    if (instruction.loads_return_address) emit_reveal(instruction.shape.operand_register);
  }

  void relocate(const CodeInstruction& instruction) {
    const x86::PlacedInstruction placed = instruction.placed(shift_);
    const bool is_in_reach = !placed->is_rip_relative || a_.reaches(x86::operand_address(placed));
    if (!is_in_reach || !x86::relocate(a_, placed)) fail("the module is too large to patch");
  }

  // The callee returns to the original code, which the unwind tables describe.
  void emit_call(CodeInstruction call) {
    const uint64_t return_address = placement_.bias + call.end();
    push_constant(static_cast<uint32_t>(return_address));
    a_.mov_constant(x86::at(x86::rsp, 4), static_cast<int32_t>(return_address >> 32), x86::dword);
    if (const auto target = call.target()) return a_.jmp(in_module(*target));
    uint8_t as_jump[x86::longest_instruction];
    std::memcpy(as_jump, call.bytes, call.shape.length);
    as_jump[call.shape.modrm_offset] ^= (0x2 ^ 0x4) << 3;  // FF /2 becomes FF /4
    call.bytes = as_jump;
    relocate(call);
  }

  // The address has been loaded into the register or, if there is none, pushed.
  void emit_reveal(x86::Reg loaded) {
    constexpr int red_zone = 128;
    const x86::Mem reveal = routine(offsetof(meter::Routines, reveal));
    if (loaded == x86::no_register) return a_.call(reveal);
    a_.lea(x86::rsp, x86::at(x86::rsp, -red_zone));
    a_.push(loaded);
    a_.call(reveal);
    a_.pop(loaded);
    a_.lea(x86::rsp, x86::at(x86::rsp, red_zone));
  }

  const ElfFile& file_;
  const Placement& placement_;
  Trampolines result_;
  uint8_t* start_;
  x86::Assembler a_;
  uint64_t shift_;
  std::map<uint64_t, const uint8_t*> copies_;            // by the original's address
  std::vector<std::pair<uint8_t*, uint64_t>> branches_;  // each one's end, and its target
};

size_t trampoline_size_limit(const PatchPlan& plan) {
  size_t size = sizeof(meter::Routines);
  for (const PatchedFunction& function : plan.functions) {
    size += most_bytes_per_function;
    for (const Detour& detour : function.detours)
      size += detour.size() * most_bytes_per_instruction;
  }
  return size;
}

}  // namespace

Trampolines emit_trampolines(const PatchPlan& plan, const Placement& placement) {
  TrampolineWriter writer(plan.file, placement, trampoline_size_limit(plan));
  uint32_t probe = placement.first_probe;
  for (const PatchedFunction& function : plan.functions) writer.add(function, probe++);
  return writer.finish();
}

}  // namespace tally

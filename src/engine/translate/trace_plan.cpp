#include "engine/translate/trace_plan.h"

#include <algorithm>
#include <cstring>

#include "engine/code/decode_cache.h"
#include "engine/switch.h"

namespace tally::engine {

using x86::Decoded;
using x86::Flow;
using x86::Special;

bool keeps_flags_at_faults;

namespace {

// Code after a branch may never run, so a trace stops looking ahead at some point.
constexpr size_t enough_instructions = 48;

// Valgrind's marker: rol rdi by 3, 13, 61 and 51, then xchg rbx, rbx.
constexpr uint8_t client_request_marker[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7,
                                             0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48, 0xc1,
                                             0xc7, 0x33, 0x48, 0x87, 0xdb};

bool is_fixed_place(const x86::Access& access) {
  return access.base == x86::rsp || access.base == x86::rip;
}

bool may_write_code(const x86::Instruction& instruction) {
  return std::ranges::any_of(
      std::span(instruction.accesses, instruction.access_count),
      [](const x86::Access& access) { return access.modifies && access.base != x86::rsp; });
}

bool continues_in_line(Flow flow) {
  return flow == Flow::branch || flow == Flow::counted_branch || flow == Flow::call ||
         flow == Flow::indirect_call;
}

}  // namespace

bool is_translatable(const x86::Instruction& instruction) {
  const bool has_implicit_gs =
      instruction.segment == x86::Segment::gs && instruction.access_count > 0 &&
      (instruction.modrm_offset == 0 || instruction.special == Special::vector_indexed);
  return instruction.flow != Flow::far && !has_implicit_gs;
}

uint16_t live_flags_before(const x86::Instruction& instruction, uint16_t live_after) {
  if (keeps_flags_at_faults && instruction.may_fault) {
    // The stack and globals fault only when the program is beyond caring about dead flags.
    const auto accesses = std::span(instruction.accesses, instruction.access_count);
    if (accesses.empty() || !std::ranges::all_of(accesses, is_fixed_place))
      return x86::status_flags;
  }
  return (live_after & ~instruction.flags_overwritten) | instruction.flags_read;
}

uint16_t live_flags_at(const CodeRegion& region, uint64_t address) {
  constexpr int horizon = 20;
  uint16_t live = 0;
  uint16_t undecided = x86::status_flags;
  for (int step = 0; step < horizon && undecided != 0 && region.is_settled(); ++step) {
    x86::PlacedInstruction instruction{.bytes = pointer(address), .address = address};
    if (!region.contains(address) ||
        decode_cached(instruction.bytes, pointer(region.end), instruction.shape) != Decoded::ok) {
      break;
    }
    live |= undecided & live_flags_before(*instruction.shape, 0);
    undecided &= ~(live | instruction->flags_overwritten);
    const Flow flow = instruction->flow;
    if (flow != Flow::next && flow != Flow::jump && flow != Flow::call) break;
    address = flow == Flow::next ? instruction.end() : instruction.branch_target();
  }
  return live | undecided;
}

Decoded TracePlan::decode_at(uint64_t address, x86::PlacedInstruction& instruction) const {
  instruction.address = address;
  instruction.bytes = pointer(address + bytes_offset_);
  const Decoded result = decode_cached(instruction.bytes, limit_, instruction.shape);
  return result == Decoded::ok && !is_translatable(*instruction.shape) ? Decoded::invalid : result;
}

// Another thread may rewrite the code meanwhile; the translation must match what it checks.
void TracePlan::copy_volatile_bytes(uint64_t start) {
  const size_t wanted = std::min<size_t>(sizeof volatile_bytes_, limit_ - pointer(start));
  const size_t in_page = std::min(wanted, page_size - start % page_size);
  size_t size = copy_checked(volatile_bytes_, pointer(start), in_page) ? in_page : 0;
  if (size != 0 && copy_checked(volatile_bytes_ + size, pointer(start + size), wanted - size))
    size = wanted;
  bytes_offset_ = static_cast<int64_t>(address_of(volatile_bytes_) - start);
  limit_ = volatile_bytes_ + size;
}

ExitKind TracePlan::service_at(size_t index) const {
  const x86::PlacedInstruction& instruction = instructions_[index];
  if (instruction->flow == Flow::syscall) return ExitKind::syscall;
  if (instruction->special == Special::cpuid) return ExitKind::cpuid;
  if (settings.is_repeatable && instruction->special == Special::xgetbv) return ExitKind::xgetbv;
  // A signal may have started the trace inside the marker, so it is read from the program.
  constexpr size_t size = sizeof client_request_marker;
  const bool ends_marker =
      instruction->opcode == 0x87 && instruction->length == 3 &&
      instruction.end() >= region_.start + size &&
      std::memcmp(pointer(instruction.end() - size), client_request_marker, size) == 0;
  return ends_marker ? ExitKind::client_request : ExitKind::none;
}

// A stub that only jumps through the GOT becomes part of the call.
void TracePlan::add_plt_stub(PlannedBlock& block) {
  const uint64_t stub = block.last().branch_target();
  if (!region_.is_settled() || !region_.contains(stub) || !region_.is_plt(stub)) return;
  x86::PlacedInstruction* next = instructions_ + instruction_count_;
  if (decode_at(stub, next[0]) != Decoded::ok) return;
  const size_t count = next[0]->special == Special::no_op ? 2 : 1;
  if (count == 2 && decode_at(next[0].end(), next[1]) != Decoded::ok) return;
  if (next[count - 1]->flow != Flow::indirect_jump || !next[count - 1]->is_rip_relative) return;
  instruction_count_ += count;
  block.plt_count = count;
  block.instructions = {block.instructions.data(), block.instructions.size() + count};
}

Decoded TracePlan::add_block(uint64_t start) {
  PlannedBlock& block = blocks_[block_count_++] = {.start = start};
  const size_t first = instruction_count_;
  for (uint64_t address = start;
       address < region_.end && block.instructions.size() < longest_block;) {
    x86::PlacedInstruction& instruction = instructions_[instruction_count_];
    if (const Decoded result = decode_at(address, instruction); result != Decoded::ok)
      return result;
    block.service = service_at(instruction_count_++);
    block.instructions = {instructions_ + first, instruction_count_ - first};
    has_loaded_stack_ |= instruction->special == Special::loads_stack_pointer;
    block.follows_stack_load = has_loaded_stack_;
    if (instruction->flow != Flow::next || block.service != ExitKind::none ||
        (region_.is_volatile() && may_write_code(*instruction.shape))) {
      break;
    }
    address = instruction.end();
  }
  if (block.flow() == Flow::call || block.flow() == Flow::jump) add_plt_stub(block);
  if (block.flow() == Flow::call || block.flow() == Flow::indirect_call) has_loaded_stack_ = false;
  return Decoded::ok;
}

Decoded TracePlan::make(uint64_t start, bool is_counting, bool (*is_translated)(uint64_t, bool)) {
  const CodeRegion* region = find_code(start);
  if (region == nullptr) return Decoded::truncated;
  trim_decode_cache();
  region_ = *region;
  limit_ = pointer(readable_end(*region));
  bytes_offset_ = 0;
  instruction_count_ = block_count_ = 0;
  has_loaded_stack_ = false;
  if (region_.is_volatile()) copy_volatile_bytes(start);

  const Decoded result = add_block(start);
  if (instruction_count_ == 0) return result;
  while (continues_in_line(blocks_[block_count_ - 1].flow())) {
    const uint64_t next = blocks_[block_count_ - 1].end();
    if (region_.is_volatile() || instruction_count_ >= enough_instructions ||
        (!has_loaded_stack_ && is_translated(next, is_counting))) {
      blocks_[block_count_++] = {.start = next};
    } else {
      add_block(next);
    }
  }
  return Decoded::ok;
}

}  // namespace tally::engine

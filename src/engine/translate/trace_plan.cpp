#include "engine/translate/trace_plan.h"

#include <algorithm>
#include <cstring>

#include "engine/calls/inlined_calls.h"
#include "engine/code/decode_cache.h"
#include "engine/switch.h"
#include "engine/translate/places.h"

namespace tally::engine {

using x86::Decoded;
using x86::Flow;
using x86::Special;

namespace {

// Code after a branch may never run, so a trace stops looking ahead at some point.
constexpr size_t enough_instructions = 24;

// Valgrind's marker: rol rdi by 3, 13, 61 and 51, then xchg rbx, rbx.
constexpr uint8_t client_request_marker[] = {0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7,
                                             0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48, 0xc1,
                                             0xc7, 0x33, 0x48, 0x87, 0xdb};

bool may_write_code(const x86::Instruction& instruction) {
  return std::ranges::any_of(
      std::span(instruction.accesses, instruction.access_count),
      [](const x86::Access& access) { return access.modifies && access.base != x86::rsp; });
}

bool is_translatable(const x86::Instruction& instruction) {
  const bool has_implicit_gs =
      instruction.segment == x86::Segment::gs && instruction.access_count > 0 &&
      (instruction.modrm_offset == 0 || instruction.special == Special::vector_indexed);
  return instruction.flow != Flow::far && !has_implicit_gs;
}

}  // namespace

OpenCalls PlannedBlock::calls_after() const {
  return {still_inlined, way.kind == WayKind::call ? way.return_address() : 0};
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

WayKind TracePlan::service_at(const x86::PlacedInstruction& instruction) const {
  if (instruction->flow == Flow::syscall) return WayKind::syscall;
  if (instruction->special == Special::cpuid) return WayKind::cpuid;
  if (settings.is_repeatable && instruction->special == Special::xgetbv) return WayKind::xgetbv;
  // A signal may have started the trace inside the marker, so it is read from the program.
  constexpr size_t size = sizeof client_request_marker;
  const bool ends_marker =
      instruction->opcode == 0x87 && instruction->length == 3 &&
      instruction.end() >= region_.start + size &&
      std::memcmp(pointer(instruction.end() - size), client_request_marker, size) == 0;
  return ends_marker ? WayKind::client_request : WayKind::none;
}

void TracePlan::begin(bool is_counting, bool is_hot) {
  trim_decode_cache();
  is_counting_ = is_counting;
  is_hot_ = is_hot;
  region_ = {};
  function_ = {};
  instruction_count_ = block_count_ = 0;
  has_loaded_stack_ = false;
}

bool TracePlan::move_to(uint64_t address) {
  if (!region_.contains(address)) {
    const CodeRegion* region = find_code(address);
    if (region == nullptr || (is_hot_ && !region->is_settled())) return false;
    region_ = *region;
    limit_ = pointer(readable_end(*region));
    bytes_offset_ = 0;
    if (region_.is_volatile()) copy_volatile_bytes(address);
  }
  if (!function_.contains(address)) function_ = function_bounds(address);
  return true;
}

void TracePlan::find_ways(PlannedBlock& block, WayKind service) const {
  const x86::PlacedInstruction& last = block.last();
  const auto way = [&](WayKind kind, uint64_t target = 0) {
    const bool jumps = kind == WayKind::jump;
    if ((jumps || kind == WayKind::fall_through) && function_.contains(target))
      kind = WayKind::local;
    return Way{target, last.address, 0, kind, last->length, jumps};
  };
  block.way = way(service != WayKind::none ? service : WayKind::fall_through, last.end());
  switch (last->flow) {
    case Flow::branch:
    case Flow::counted_branch:
      block.other_way = way(WayKind::jump, last.branch_target());
      return;
    case Flow::jump:
    case Flow::transaction:
      block.way = way(WayKind::jump, last.branch_target());
      return;
    case Flow::call:
      // A call of the next instruction only reads the program counter.
      if (last.immediate() != 0) block.way = way(WayKind::call, last.branch_target());
      return;
    case Flow::ret:
      block.way = way(WayKind::ret, static_cast<uint16_t>(last.immediate()));
      return;
    case Flow::indirect_call:
      block.way = way(WayKind::indirect_call);
      return;
    case Flow::indirect_jump:
      break;
    default:
      return;
  }
  if (block.inlined == 0 || !inlined_info(block.inlined).is_stub) {
    const bool needs_engine = has_loaded_stack_ || region_.is_plt(last.address);
    block.way = way(needs_engine ? WayKind::transfer : WayKind::indirect_jump);
    return;
  }
  // The stub's jump finishes the call that led to it.
  const InlinedCall& stub = inlined_info(block.inlined);
  block.still_inlined = stub.caller;
  block.way = {.site = stub.site,
               .kind = stub.is_tail_call() ? WayKind::stub_jump : WayKind::indirect_call,
               .site_length = static_cast<uint8_t>(stub.return_address - stub.site)};
}

PlannedBlock* TracePlan::add_block(uint64_t start, InlinedId inlined) {
  problem_ = Decoded::truncated;
  // There is always room for a PLT stub.
  const bool has_room = block_count_ + 2 <= std::size(blocks_) &&
                        instruction_count_ + longest_block + 2 <= longest_trace;
  if (!(has_room || (inlined != 0 && inlined_info(inlined).is_stub)) || !move_to(start))
    return nullptr;
  x86::PlacedInstruction* const first = instructions_ + instruction_count_;
  size_t count = 0;
  WayKind service = WayKind::none;
  // Code that runs on into another function does so by a way of its own.
  const uint64_t end = std::min(region_.end, function_.end);
  for (uint64_t address = start; address < end && count < longest_block;) {
    x86::PlacedInstruction& instruction = first[count];
    if (problem_ = decode_at(address, instruction); problem_ != Decoded::ok) break;
    ++count;
    service = service_at(instruction);
    has_loaded_stack_ |= instruction->special == Special::loads_stack_pointer;
    if (instruction->flow != Flow::next || service != WayKind::none ||
        (region_.is_volatile() && may_write_code(*instruction.shape))) {
      break;
    }
    address = instruction.end();
  }
  if (count == 0) return nullptr;
  instruction_count_ += count;
  PlannedBlock& block = blocks_[block_count_++];
  block = {{first, count}, region_.locate(start), 0, inlined, inlined};
  find_ways(block, service);
  if (block.way.kind == WayKind::call || block.way.kind == WayKind::ret) has_loaded_stack_ = false;
  return &block;
}

void TracePlan::drop_blocks_from(size_t index) {
  if (index < block_count_) instruction_count_ = blocks_[index].instructions.data() - instructions_;
  block_count_ = index;
}

InlinedId TracePlan::enter_stub() {
  PlannedBlock& block = blocks_[block_count_ - 1];
  Way& way = block.way;
  if ((block.flow() != Flow::call && block.flow() != Flow::jump) || !region_.is_settled() ||
      !region_.contains(way.target) || !region_.is_plt(way.target) || region_.is_plt(way.site) ||
      depth_within(block.inlined) == deepest_inlining) {
    return 0;
  }
  x86::PlacedInstruction next;
  if (decode_at(way.target, next) != Decoded::ok ||
      (next->special == Special::no_op && decode_at(next.end(), next) != Decoded::ok) ||
      next->flow != Flow::indirect_jump || !next->is_rip_relative ||
      !function_bounds(way.target).contains(next.address)) {
    return 0;
  }
  if (way.kind != WayKind::call) way.kind = WayKind::tail_call;
  way.arc = arc_from(way.site, way.return_address(), function_at(way.target));
  if (way.arc == no_arc) return 0;
  return inlined_call({block.inlined, way.arc, way.site, way.return_address()});
}

Decoded TracePlan::make(uint64_t start, bool is_counting, bool (*is_translated)(uint64_t, bool)) {
  begin(is_counting, false);
  const PlannedBlock* block = add_block(start, 0);
  if (block == nullptr) return problem_;
  while (block != nullptr && !region_.is_volatile()) {
    const Way& way = block->way;
    if (const InlinedId stub = enter_stub(); stub != 0) {
      add_block(way.target, stub);
      break;
    }
    const bool goes_on = way.kind == WayKind::local && !way.jumps && block->flow() != Flow::trap;
    const bool has_enough =
        instruction_count_ >= enough_instructions || is_translated(way.target, is_counting);
    // A trace that began after a load of the stack pointer would not know of it.
    if (!goes_on || (has_enough && (!has_loaded_stack_ || instruction_count_ > longest_block / 2)))
      break;
    block = add_block(way.target, 0);
  }
  return Decoded::ok;
}

void TracePlan::finish() {
  const Mode mode{is_counting_};
  x86::RegisterSet used = 0;
  for (const x86::PlacedInstruction& instruction : std::span(instructions_, instruction_count_))
    used |= instruction->registers;
  lent_ = mode.is_simulating() ? 0 : used & mode.taken();
  needs_flags_ = are_flags_live_at_start();
}

bool TracePlan::are_flags_live_at_start() const {
  const bool keeps_for_faults = keeps_flags_for_faults(false);
  uint16_t undecided = x86::status_flags;
  for (const PlannedBlock& block : blocks()) {
    for (const x86::PlacedInstruction& instruction : block.instructions) {
      if (&instruction == &block.last() && (block.is_guarded || block.frees_flags)) return false;
      if ((undecided & live_flags_before(*instruction.shape, 0, keeps_for_faults)) != 0)
        return true;
      undecided &= ~instruction->flags_overwritten;
      if (undecided == 0) return false;
    }
    if (block.other_way.kind != WayKind::none || block.way.kind > WayKind::call) return true;
  }
  const PlannedBlock& last = blocks().back();
  return !region_.is_settled() || !region_.contains(last.way.target) ||
         live_flags_at(last.way.target, last.calls_after(), undecided) != 0;
}

}  // namespace tally::engine

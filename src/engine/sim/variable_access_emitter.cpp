// String instructions, gathers and scatters, whose accesses only a helper can work out.

#include <bit>
#include "engine/sim/cache_model.h"
#include "engine/sim/sim_emitter.h"
#include "engine/translate/helpers.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;
using namespace recording;

namespace {

void emit_helper_keeping_flags(Assembler& a, Helper helper) {
  emit_spill_rax_and_flags(a);
  emit_helper_call(a, helper);
  emit_restore_flags(a);
  a.mov(rax, place::rax);
}

void emit_argument(Assembler& a, const VariableAccess& access) {
  a.mov_constant(scratch_b, std::bit_cast<uint64_t>(access));
  a.mov(place::helper_argument, scratch_b);
}

// `prefix` is the VEX or EVEX prefix and the opcode; the operand is at an offset from GS.
template <typename... Bytes>
void emit_vector_store(Assembler& a, size_t field, uint8_t reg, Bytes... prefix) {
  a.raw(Segment::gs, prefix..., (reg & 7) << 3 | 4, 0x25);
  a.put(static_cast<int32_t>(place::in_thread(field).displacement));
}

void emit_store_ymm(Assembler& a, size_t field, uint8_t reg) {
  emit_vector_store(a, field, reg, 0xc5, (reg & 8) != 0 ? 0x7e : 0xfe, 0x7f);  // vmovdqu
}

}  // namespace

void SimEmitter::emit_string_start(size_t index) {
  const PlacedInstruction& instruction = block_->instructions[index];
  VariableAccess string{take_slots(index, {data_reads, d1_read_misses, ll_read_misses, data_writes,
                                           d1_write_misses, ll_write_misses}),
                        stamp_of(index, 0), static_cast<uint8_t>(instruction->accesses[0].size)};
  for (const Access& access : std::span(instruction->accesses, instruction->access_count)) {
    string.reads_rsi |= access.base == rsi;
    string.reads_rdi |= access.base == rdi && !access.is_write;
    string.writes_rdi |= access.is_write;
  }
  emit_argument(a_, string);
  a_.mov(place::deferred_address(0), rcx);
  a_.mov(place::deferred_address(1), rsi);
  a_.mov(place::deferred_address(2), rdi);
}

void SimEmitter::emit_after(size_t index) {
  if (!settings.simulates_caches ||
      block_->instructions[index]->special != Special::repeated_string)
    return;
  for (const Reg reg : {rcx, rsi, rdi}) a_.mov(place::home_of(reg), reg);
  emit_helper_keeping_flags(a_, Helper::repeated_string);
}

void SimEmitter::emit_vector_access(size_t index) {
  const PlacedInstruction& instruction = block_->instructions[index];
  const VectorAccess lanes = decode_vector_access(instruction.bytes, instruction->length);
  constexpr size_t indices = offsetof(Thread, gather_indices);
  constexpr size_t mask = offsetof(Thread, gather_mask);
  if (lanes.is_evex) {
    const uint8_t reg = lanes.index_vector;
    emit_vector_store(a_, indices, reg, 0x62, 0xf1 ^ ((reg & 8) << 4 | (reg & 16)), 0x7e, 0x48,
                      0x7f);                                    // vmovdqu32
    emit_vector_store(a_, mask, lanes.mask, 0xc5, 0xf8, 0x91);  // kmovw
  } else {
    emit_store_ymm(a_, indices, lanes.index_vector);
    emit_store_ymm(a_, mask, lanes.mask);
  }
  emit_address(instruction, instruction->operand);
  a_.mov(place::helper_address, scratch_a);
  a_.mov_constant(place::deferred_address(0), lanes.lanes);
  emit_argument(a_, {.slots = take_slots(index, {data_reads, d1_read_misses, ll_read_misses,
                                                 data_writes, d1_write_misses, ll_write_misses}),
                     .stamp = stamp_of(index, 0),
                     .size = lanes.element_size,
                     .reads_rdi = !instruction->operand.is_write,
                     .has_wide_indices = lanes.index_size == 8,
                     .is_evex = lanes.is_evex,
                     .scale_log2 = instruction->operand.scale_log2});
  emit_helper_keeping_flags(a_, Helper::vector_access);
}

}  // namespace tally::engine

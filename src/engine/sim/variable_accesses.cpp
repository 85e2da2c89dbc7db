// String instructions, gathers, scatters and masked vectors, whose accesses only a helper can work
// out.

#include <bit>

#include "engine/sim/cache_instrument.h"
#include "engine/sim/cache_model.h"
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

void emit_store_mask(Assembler& a, const VectorAccess& lanes) {
  constexpr size_t field = offsetof(Thread, lane_mask);
  if (!lanes.is_evex) return emit_store_ymm(a, field, lanes.mask);
  // Only processors with AVX-512BW have more than 16 lanes, or the longer move.
  if (lanes.lanes <= 16) return emit_vector_store(a, field, lanes.mask, 0xc5, 0xf8, 0x91);  // kmovw
  emit_vector_store(a, field, lanes.mask, 0xc4, 0xe1, 0xf8, 0x91);                          // kmovq
}

void emit_store_indices(Assembler& a, const VectorAccess& lanes) {
  constexpr size_t field = offsetof(Thread, gather_indices);
  const uint8_t reg = lanes.index_vector;
  if (!lanes.is_evex) return emit_store_ymm(a, field, reg);
  // vmovdqu32
  emit_vector_store(a, field, reg, 0x62, 0xf1 ^ ((reg & 8) << 4 | (reg & 16)), 0x7e, 0x48, 0x7f);
}

}  // namespace

Slot CacheInstrument::take_variable_slots(const Moment& moment) {
  const Slot first = slots_->take(moment.number, {data_reads, d1_read_misses, ll_read_misses,
                                                  data_writes, d1_write_misses, ll_write_misses});
  for (int site = 0; site < 2 && settings.charges_data; ++site)
    take_data_site(*slots_, moment.number);
  return first;
}

void CacheInstrument::emit_string_start(const Moment& moment) {
  const PlacedInstruction& instruction = moment.instruction();
  VariableAccess string{take_variable_slots(moment), stamp_of(moment, 0),
                        static_cast<uint8_t>(instruction->accesses[0].size)};
  for (const Access& access : std::span(instruction->accesses, instruction->access_count)) {
    string.reads_rsi |= access.base == rsi;
    string.reads_rdi |= access.base == rdi && !access.is_write;
    string.writes_rdi |= access.is_write;
  }
  emit_argument(*code_, string);
  code_->mov(place::deferred_address(0), rcx);
  code_->mov(place::deferred_address(1), rsi);
  code_->mov(place::deferred_address(2), rdi);
}

void CacheInstrument::after(const Moment& moment) {
  if (moment.instruction()->special != Special::repeated_string) return;
  for (const Reg reg : {rcx, rsi, rdi}) code_->mov(place::home_of(reg), reg);
  emit_helper_keeping_flags(*code_, Helper::repeated_string);
}

void CacheInstrument::emit_vector_access(const Moment& moment) {
  const PlacedInstruction& instruction = moment.instruction();
  const VectorAccess lanes = decode_vector_access(instruction.bytes, instruction->length);
  const bool gathers = lanes.index_size != 0;
  emit_store_mask(*code_, lanes);
  if (gathers) emit_store_indices(*code_, lanes);
  emit_address(instruction, instruction->operand);
  code_->mov(place::helper_address, scratch_a);
  code_->mov_constant(place::deferred_address(0), lanes.lanes);
  emit_argument(*code_, {.slots = take_variable_slots(moment),
                         .stamp = stamp_of(moment, 0),
                         .size = lanes.element_size,
                         .reads_rdi = !instruction->operand.is_write,
                         .has_wide_indices = lanes.index_size == 8,
                         .is_evex = lanes.is_evex,
                         .is_packed = lanes.is_packed,
                         .scale_log2 = instruction->operand.scale_log2});
  emit_helper_keeping_flags(*code_, gathers ? Helper::gathered_access : Helper::masked_access);
}

}  // namespace tally::engine

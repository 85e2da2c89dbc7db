// The checks that also charge an access to its data; see recording::data::Site.

#include "engine/data/charges.h"
#include "engine/sim/cache_instrument.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;
using namespace recording;

namespace {

// By an access's size, the bits of its bytes.
const uint64_t* byte_masks;

Mem in_line(size_t field) {
  return in_gs(thread_area::d1 + static_cast<int64_t>(field), scratch_b);
}
Mem in_shared_line(size_t field) {
  return in_gs(data_area::shared_lines + static_cast<int64_t>(field), scratch_b);
}

// Of the address in scratch_a, into the same.
void emit_byte_mask(Assembler& a, uint16_t size) {
  a.raw(0xc4, 0x62, 0xa9, 0xf7, 0x15);  // shlx r10, [rip + distance], r10
  a.put(static_cast<int32_t>(address_of(byte_masks + size) - address_of(a.position() + 4)));
}

// Of the operand's address to scratch_a.
void emit_addition(Assembler& a, Mem operand) {
  if (operand.index == no_register) {
    operand.index = scratch_a;
    operand.scale_log2 = 0;
  } else if (const Reg base = std::exchange(operand.base, scratch_a); base != no_register) {
    a.alu(Alu::add, scratch_a, base);
  }
  a.lea(scratch_a, operand);
}

}  // namespace

void emit_byte_masks() {
  auto* masks =
      static_cast<uint64_t*>(store.allocate_data((data::line_size + 1) * sizeof(uint64_t)));
  for (uint64_t size = 1; size <= data::line_size; ++size)
    masks[size] = UINT64_MAX >> (data::line_size - size);
  byte_masks = masks;
}

// What is reached through the stack pointer is on a stack. Another thread may use it too, though
// hardly what is pushed and popped.
bool is_charged(const Access& access) {
  return settings.charges_data && (access.base != rsp || (has_threads && access.has_displacement));
}

Slot take_data_site(MissSlots& slots, size_t instruction) {
  static_assert(sizeof(data::Site) == 8 * sizeof(uint64_t));
  constexpr CountedEvent none = most_events;
  return slots.take(instruction, {false_sharing, true_sharing, none, none, none, none, none, none});
}

// The address is in scratch_a.
void CacheInstrument::emit_charged_check(const Check& check) {
  Assembler& a = *code_;
  const uint8_t* const slow = store.cold.position();
  const auto in_site = [&](size_t field) {
    return in_gs(check.data_site() + static_cast<int64_t>(field));
  };
  // Working the address out again is quicker than keeping it.
  const std::optional<Mem>& operand = check.operand;
  if (operand) {
    store.cold.lea(scratch_a, *operand);
    store.cold.mov(place::helper_address, scratch_a);
  } else {
    a.mov(place::helper_address, scratch_a);
  }
  if (check.needs_helper || check.size > data::line_size) {
    a.jmp(slow);
    return emit_miss_site(check);
  }
  a.mov(scratch_b, scratch_a, dword);
  a.alu_constant(Alu::and_, scratch_b, data_area::place_of(UINT64_MAX), dword);
  a.alu(Alu::sub, scratch_a, in_line(offsetof(DataLine, tag)));
  a.alu_constant(Alu::cmp, scratch_a, static_cast<int32_t>(data::line_size - check.size));
  a.jump_if(Condition::above, slow);
  if (has_threads) {
    a.encode(0x80, static_cast<uint8_t>(Alu::cmp), in_shared_line(offsetof(SharedLine, permission)),
             dword);
    a.raw(check.modifies ? Permission::write : Permission::read);
    a.jump_if(Condition::below, slow);
    a.alu_constant(Alu::cmp, in_site(offsetof(data::Site, count)), most_counted_in_line, dword);
    a.jump_if(Condition::above, slow);
  }
  if (check.has_one_owner) {
    a.alu_constant(Alu::cmp, in_site(offsetof(data::Site, tally)), 0, dword);
    a.jump_if(Condition::equal, slow);
  } else {
    Mem owner = in_line(offsetof(DataLine, owners));
    owner.index = scratch_a;
    owner.scale_log2 = 3;
    a.shr(scratch_a, granule_log2, dword);
    a.mov(scratch_a, owner);
    operand ? emit_addition(a, *operand) : a.alu(Alu::add, scratch_a, place::helper_address);
    a.alu(Alu::sub, scratch_a, in_site(offsetof(data::Site, origin)));
    a.alu(Alu::cmp, scratch_a, in_site(offsetof(data::Site, span)));
    a.jump_if(Condition::above_or_equal, slow);
    a.encode(0x0faf, scratch_a, in_site(offsetof(data::Site, factor)), qword);  // imul
    a.alu(Alu::cmp, scratch_a, in_site(offsetof(data::Site, bound)));
    a.jump_if(Condition::above, slow);
    operand ? a.lea(scratch_a, *operand, dword) : a.mov(scratch_a, place::helper_address, dword);
  }
  a.inc(in_site(offsetof(data::Site, count)));
  emit_byte_mask(a, check.size);
  a.alu(Alu::or_, in_line(offsetof(DataLine, used)), scratch_a);
  if (has_threads && check.modifies)
    a.alu(Alu::or_, in_shared_line(offsetof(SharedLine, written)), scratch_a);
  emit_stamp(a, in_line(offsetof(DataLine, stamp)), check.stamp);
  emit_miss_site(check);
}

}  // namespace tally::engine

#include "engine/sim/cache_instrument.h"

#include <cpuid.h>

#include <bit>

#include "engine/sim/instruments.h"
#include "engine/translate/helpers.h"
#include "engine/translate/instruction_emitter.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;
using namespace recording;

namespace {

// The length of the move and the jump that follow a miss stub's call.
constexpr int32_t miss_site_after_return = 8;

constexpr uint16_t smallest_vector = 16;

bool has_bmi2;

const uint8_t*& miss_routine(Helper helper) {
  static const uint8_t* routines[static_cast<size_t>(Helper::count)];
  return routines[static_cast<size_t>(helper)];
}

bool is_push_or_pop(const Instruction& instruction) {
  const Access& access = instruction.accesses[0];
  return instruction.access_count == 1 && access.base == rsp && !access.has_displacement &&
         access.size == 8 && instruction.special == Special::none &&
         instruction.opcode != 0xc8;  // enter
}

bool is_same_place(const Mem& a, const Mem& b) {
  return a.base == b.base && a.index == b.index && a.scale_log2 == b.scale_log2 &&
         a.segment == b.segment && a.displacement == b.displacement;
}

// Copying routines span two lines with every other vector, which is too often for a helper. Expects
// the entry in scratch_b and the distance from its tag in scratch_a, and if it fails keeps them.
void emit_spanning_hit(int16_t stamp, const uint8_t* resume) {
  Assembler& cold = store.cold;
  const auto field = [](size_t offset) {
    return in_gs(d1_shape.offset + static_cast<int64_t>(offset), scratch_b);
  };
  const auto line_size = static_cast<int32_t>(d1_shape.line_size());
  cold.alu_constant(Alu::cmp, scratch_a, line_size);
  const Label first_is_absent = cold.skip_if(Condition::above_or_equal);
  cold.mov(place::helper_address, scratch_a);
  cold.mov(scratch_a, field(d1_shape.entry_size()));
  cold.alu(Alu::sub, scratch_a, field(0));
  cold.alu_constant(Alu::cmp, scratch_a, line_size);
  cold.mov(scratch_a, place::helper_address);
  const Label second_is_absent = cold.skip_if(Condition::not_equal);
  const Reg holder = emit_stamp(cold, field(offsetof(Resident, stamp)), stamp);
  cold.mov(field(d1_shape.entry_size() + offsetof(Resident, stamp)), holder);
  cold.jmp(resume);
  cold.bind(first_is_absent);
  cold.bind(second_is_absent);
}

}  // namespace

Reg emit_stamp(Assembler& a, const Mem& resident_stamp, int16_t stamp) {
  const Reg holder = stamp != 0 ? scratch_a : ticks_register;
  if (stamp != 0) a.lea(holder, at(ticks_register, stamp));
  a.mov(resident_stamp, holder);
  return holder;
}

Instrument& start_cache_instrument() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  has_bmi2 = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_BMI2) != 0;
  Assembler& a = store.hot.code;
  for (const Helper helper : {Helper::fetch_miss, Helper::data_miss, Helper::charged_access}) {
    miss_routine(helper) = a.position();
    if (helper != Helper::charged_access) a.mov(place::helper_address, scratch_a);
    a.mov(scratch_a, at(rsp));
    a.alu_constant(Alu::add, scratch_a, miss_site_after_return + alignof(MissSite) - 1);
    a.alu_constant(Alu::and_, scratch_a, -int32_t{alignof(MissSite)});
    a.mov(place::helper_argument, scratch_a);
    emit_helper_jump(a, helper);
  }
  if (settings.charges_data) emit_byte_masks();
  static constinit CacheInstrument instrument;
  return instrument;
}

void CacheInstrument::begin_trace(Assembler& a, MissSlots& slots) {
  Instrument::begin_trace(a, slots);
  fetched_count_ = 0;
  latest_ = {};
  has_accessed_ = false;
}

int16_t CacheInstrument::stamp_of(const Moment& moment, size_t access) {
  return static_cast<int16_t>(moment.ahead * settings.ticks_per_instruction() + access);
}

// 0 if the trace has fetched nothing in that line's set so far.
uint64_t CacheInstrument::newest_in_set_of(uint64_t line) const {
  for (size_t index = fetched_count_; index-- > 0;) {
    if (((fetched_lines_[index] ^ line) >> i1_shape.line_log2 & i1_shape.set_mask) == 0)
      return fetched_lines_[index];
  }
  return 0;
}

// Into scratch_a.
void CacheInstrument::emit_address(const PlacedInstruction& instruction, Access access) {
  const auto borrow = [&](Reg& reg, Reg stand_in) {
    if (reg != ticks_register && reg != scratch_a && reg != scratch_b) return;
    code_->mov(stand_in, place::home_of(reg));
    reg = stand_in;
  };
  borrow(access.base, scratch_a);
  borrow(access.index, scratch_b);
  emit_offset(*code_, scratch_a, instruction, access);
  if (const Segment segment = instruction.address_of(access).segment; segment != Segment::none) {
    code_->mov(scratch_b, segment == Segment::fs ? place::fs_base : place::gs_base);
    code_->lea(scratch_a, at(scratch_a, scratch_b, 0));
  }
}

// Follows what the stub has done to put the address in scratch_a.
void CacheInstrument::emit_miss_site(const Check& check) {
  Assembler& cold = store.cold;
  cold.mov(scratch_b, rsp);
  cold.mov(rsp, place::helper_stack);
  cold.call(miss_routine(check.is_charged           ? Helper::charged_access
                         : check.event == i1_misses ? Helper::fetch_miss
                                                    : Helper::data_miss));
  cold.mov(rsp, scratch_b);
  cold.jmp(code_->position());
  while (address_of(cold.position()) % alignof(MissSite) != 0) cold.raw(0xcc);
  cold.put<MissSite>(check);
}

void CacheInstrument::emit_fixed_check(const Check& check) {
  const FirstLevelShape& shape = check.event == i1_misses ? i1_shape : d1_shape;
  const uint64_t first = align_down(check.address, shape.line_size());
  const uint64_t last = align_down(check.address + check.size - 1, shape.line_size());
  if (first != last && !check.skips_first_line && shape.set_mask == 0) {
    code_->jmp(store.cold.position());  // both lines are in one set, and need different stamps
  } else {
    for (uint64_t line = check.skips_first_line ? last : first; line <= last;
         line += shape.line_size()) {
      const int64_t resident = shape.resident_offset(line);
      if (const uint64_t tag = line >> shape.tag_shift; tag <= INT32_MAX) {
        code_->alu_constant(Alu::cmp, in_gs(resident), static_cast<int32_t>(tag),
                            shape.tag_shift != 0 ? dword : qword);
      } else {
        code_->mov_constant(scratch_a, tag);
        code_->alu(Alu::cmp, scratch_a, in_gs(resident));
      }
      code_->jump_if(Condition::not_equal, store.cold.position());
      emit_stamp(*code_, in_gs(resident + offsetof(Resident, stamp)), check.stamp);
    }
  }
  store.cold.mov_constant(scratch_a, check.address);
  emit_miss_site(check);
}

// The address is in scratch_a.
void CacheInstrument::emit_data_check(const Check& check) {
  if (check.is_charged) return emit_charged_check(check);
  const auto room = static_cast<int32_t>(d1_shape.line_size()) - check.size;
  if (room < 0) {
    code_->jmp(store.cold.position());
    return emit_miss_site(check);
  }
  const Mem tag = in_gs(d1_shape.offset, scratch_b);
  const auto shift =
      static_cast<uint8_t>(d1_shape.line_log2 - std::countr_zero(d1_shape.entry_size()));
  if (has_bmi2) {
    code_->raw(0xc4, 0x43, 0x7b, 0xf0, 0xca, shift);  // rorx r9d, r10d
  } else {
    code_->mov(scratch_b, scratch_a, dword);
    code_->shr(scratch_b, shift, dword);
  }
  code_->alu_constant(Alu::and_, scratch_b,
                      static_cast<int32_t>(d1_shape.resident_mask * d1_shape.entry_size()), dword);
  // One comparison says that the line is resident and that the access ends within it.
  code_->alu(Alu::sub, scratch_a, tag);
  code_->alu_constant(Alu::cmp, scratch_a, room);
  code_->jump_if(Condition::above, store.cold.position());
  emit_stamp(*code_, in_gs(d1_shape.offset + int64_t{offsetof(Resident, stamp)}, scratch_b),
             check.stamp);
  if (check.size >= smallest_vector && d1_shape.set_mask != 0)
    emit_spanning_hit(check.stamp, code_->position());
  store.cold.alu(Alu::add, scratch_a, tag);
  emit_miss_site(check);
}

void CacheInstrument::add_check(const Check& check, bool are_flags_dead) {
  if (are_flags_dead) return check.is_fixed ? emit_fixed_check(check) : emit_data_check(check);
  Check& deferred = deferred_[deferred_count_] = check;
  deferred.operand.reset();
  if (!check.is_fixed)
    code_->mov(place::deferred_address(deferred.address = deferred_count_), scratch_a);
  ++deferred_count_;
}

void CacheInstrument::catch_up(bool are_flags_dead) {
  if (deferred_count_ == 0) return;
  if (!are_flags_dead) {
    code_->mov(place::rax, rax);
    code_->flags_to_ax();
  }
  for (const Check& check : std::span(deferred_, std::exchange(deferred_count_, 0))) {
    if (!check.is_fixed) code_->mov(scratch_a, place::deferred_address(check.address));
    add_check(check, true);
  }
  if (!are_flags_dead) {
    code_->flags_from_ax();
    code_->mov(rax, place::rax);
  }
}

// Whether this push or pop is followed by another, with no other access or new line of code
// between.
bool CacheInstrument::continues_stack_run(const Moment& moment) const {
  constexpr size_t longest_run = 8;
  const Instruction& first = *moment.instruction().shape;
  if (!is_push_or_pop(first) || stack_run_ + 2U > std::min(longest_run, d1_shape.line_size() / 8))
    return false;
  for (const PlacedInstruction& next : moment.block.instructions.subspan(moment.index + 1)) {
    // An indirect call's guard may leave before it.
    const uint64_t line = align_down(next.end() - 1, i1_shape.line_size());
    if (newest_in_set_of(line) != line || next->flags_read == status_flags ||
        next->flow == Flow::indirect_call)
      break;
    if (is_push_or_pop(*next.shape))
      return next->accesses[0].is_write == first.accesses[0].is_write;
    if (next->may_fault || (next->written_registers & bit(rsp)) != 0) break;
  }
  return false;
}

void CacheInstrument::check_fetch(const Moment& moment, bool are_flags_dead) {
  const PlacedInstruction& instruction = moment.instruction();
  const uint64_t first_line = align_down(instruction.address, i1_shape.line_size());
  const uint64_t last_line = align_down(instruction.end() - 1, i1_shape.line_size());
  const uint64_t before_first = newest_in_set_of(first_line);
  const uint64_t before_last = newest_in_set_of(last_line);
  // Fetching the newest line of a set again changes nothing.
  const bool has_first = before_first == first_line;
  if (has_first && before_last == last_line) return;
  // Only the order within a set matters, and a stamp of 0 saves an instruction.
  const bool is_first_in_set = (has_first || before_first == 0) && before_last == 0;
  add_check({{slots_->take(moment.number, {i1_misses, ll_instruction_misses}), instruction->length,
              is_first_in_set ? int16_t{0} : stamp_of(moment, 0), i1_misses, 0, has_first},
             instruction.address,
             true},
            are_flags_dead);
  fetched_lines_[fetched_count_++] = first_line;
  if (last_line != first_line) fetched_lines_[fetched_count_++] = last_line;
}

void CacheInstrument::check_data(const Moment& moment, bool are_flags_dead) {
  const PlacedInstruction& instruction = moment.instruction();
  const AccessCounts counts = fixed_accesses(*instruction.shape);
  for (size_t number = 0; number < size_t{counts.reads} + counts.writes; ++number) {
    const Access& access = instruction->accesses[number];
    const Mem place = instruction.address_of(access);
    const bool is_simple = !instruction->has_32_bit_address && place.segment == Segment::none &&
                           access.size <= d1_shape.line_size() && d1_shape.set_mask != 0;
    const Latest before = std::exchange(latest_, is_simple ? Latest{place, access.size} : Latest{});
    const uint8_t earlier =
        std::exchange(stack_run_, continues_stack_run(moment) ? stack_run_ + 1 : 0);
    const bool charges = is_charged(access);
    if (is_simple && !charges && earlier == 0 && access.size <= before.size &&
        is_same_place(place, before.place))
      continue;
    const CountedEvent event = access.is_write ? d1_write_misses : d1_read_misses;
    const Slot slots = slots_->take(moment.number, {event, static_cast<CountedEvent>(event + 1)});
    if (earlier != 0 && stack_run_ != 0) continue;
    if (charges) take_data_site(*slots_, moment.number);
    const bool is_fixed = is_simple && !charges && (bit(place.base) | bit(place.index)) == 0;
    if (!is_fixed) emit_address(instruction, access);
    const int16_t stamp =
        std::exchange(has_accessed_, true) ? stamp_of(moment, number) : int16_t{0};
    const bool is_at_hand = is_simple && place.base != rip &&
                            ((bit(place.base) | bit(place.index)) & Mode{true}.taken()) == 0;
    const auto unchecked = static_cast<uint8_t>(earlier != 0 ? earlier - 1 : 0);
    add_check({{slots, access.size, stamp, event, unchecked, false, charges, access.modifies},
               static_cast<uint64_t>(place.displacement),
               is_fixed,
               is_simple && access.base == rip && moment.block.place.module != 0,
               // Two such checks for each instruction could make a trace too long.
               !has_bmi2 || (number == 1 && is_charged(instruction->accesses[0])),
               is_at_hand ? std::optional(place) : std::nullopt},
              are_flags_dead);
  }
  if ((instruction->written_registers & (bit(latest_.place.base) | bit(latest_.place.index))) != 0)
    latest_ = {};
}

void CacheInstrument::before(const Moment& moment, bool are_flags_dead) {
  constexpr size_t most_checks = 3;
  if (are_flags_dead || deferred_count_ + most_checks > std::size(deferred_))
    catch_up(are_flags_dead);
  check_fetch(moment, are_flags_dead);
  check_data(moment, are_flags_dead);

  const Instruction& instruction = *moment.instruction().shape;
  const bool is_string = instruction.special == Special::repeated_string;
  const bool is_vector = instruction.accesses_by_lane();
  // Stepping to a boundary must not pass an instruction that shows the trap flag, or that traps.
  if (is_string || is_vector || instruction.flags_read == status_flags) catch_up(false);
  if (is_string || is_vector) {
    latest_ = {};
    has_accessed_ = true;
  }
  if (is_string) emit_string_start(moment);
  if (is_vector) emit_vector_access(moment);
}

}  // namespace tally::engine

#include "engine/translate/counters.h"

#include <bit>

#include "engine/translate/indirect_sites.h"
#include "engine/translate/instruction_emitter.h"
#include "engine/translate/trace_log.h"

namespace tally::engine {

using namespace x86;
using recording::Path;

namespace {

constexpr uint16_t hot_bit = 0x8000;

HashMap<KeyPair, Slot> counters_by_hand;
Slot next_narrow_counter;

uint16_t heat_step() { return hot_bit / settings.hot_after; }

Slot new_narrow_counter() {
  if (next_narrow_counter % sizeof(uint64_t) == 0) next_narrow_counter = new_counter();
  return std::exchange(next_narrow_counter, next_narrow_counter + sizeof(uint16_t));
}

void emit_increment(Assembler& a, Slot counter, Mode mode, bool are_flags_live) {
  if (!are_flags_live) return a.inc(in_gs(counter));
  if (mode.is_simulating()) return emit_add_through(a, scratch_b, in_gs(counter), 1);
  a.mov(place::rcx, rcx);
  emit_add_through(a, rcx, in_gs(counter), 1);
  a.mov(rcx, place::rcx);
}

void emit_heat(Assembler& a, const Exit& exit, bool are_flags_live) {
  const Mem heat = in_gs(exit.heat);
  if (!are_flags_live) {
    a.add_word(heat, heat_step());
    return a.jump_if(Condition::sign, store.at(exit.stub));
  }
  a.mov(place::rcx, rcx);
  a.movzx_word(rcx, heat);
  a.lea(rcx, at(rcx, heat_step()), dword);
  a.mov_word(heat, rcx);
  a.lea(rcx, at(rcx, -hot_bit), dword);
  const Label is_hot = a.skip_if_rcx_is_zero();
  const Label is_warm = a.skip();
  a.bind(is_hot);
  a.mov(rcx, place::rcx);
  a.jmp(store.at(exit.stub));
  a.bind(is_warm);
  a.mov(rcx, place::rcx);
}

// The ticks register must be the engine's.
void emit_progress(Assembler& a, const Progress& progress, bool are_flags_live) {
  if (progress.amounts[0] != 0) a.lea(ticks_register, at(ticks_register, progress.amounts[0]));
  for (size_t index = 1; index < std::size(progress.amounts); ++index) {
    const Mem total = place::running_total(Progress::events[index]);
    const uint16_t amount = progress.amounts[index];
    if (amount == 0) continue;
    are_flags_live ? emit_add_through(a, scratch_b, total, amount)
                   : a.alu_constant(Alu::add, total, amount);
  }
}

}  // namespace

bool counts_all_branches;

Path path_of(const Exit& exit) {
  return {store.traces[exit.trace].record, exit.start, exit.end, exit.leaves, exit.way.jumps};
}

Progress progress_of(const Step* steps, const Path& path) {
  Progress progress{
      {static_cast<uint16_t>((path.end - path.start) * settings.ticks_per_instruction())}};
  if (!settings.simulates()) return progress;
  for (const Step& step : std::span(steps + path.start, steps + path.end)) {
    progress.amounts[1] += step.reads;
    progress.amounts[2] += step.writes;
    progress.amounts[3] += step.is_conditional && settings.simulates_branches ? 1 : 0;
    progress.amounts[4] += step.is_indirect && settings.simulates_branches ? 1 : 0;
    progress.amounts[5] += step.is_other_branch ? 1 : 0;
  }
  return progress;
}

Progress progress_of(const Exit& exit) {
  return progress_of(&store.steps[store.traces[exit.trace].first_step], path_of(exit));
}

bool take_back_last_heat(Thread& thread, const Exit& exit) {
  if (exit.heat == 0 || (thread.at<uint16_t>(exit.heat) & hot_bit) == 0) return false;
  thread.at<uint16_t>(exit.heat) -= heat_step();
  return true;
}

void add_progress(Thread& thread, const Progress& progress) {
  for (size_t index = 0; index < std::size(progress.amounts); ++index)
    thread.total(Progress::events[index]) += progress.amounts[index];
}

uint32_t times_taken(const Exit& exit) {
  if (exit.way.is_indirect() && exit.table != 0) {
    uint32_t sum = 0;
    for_each_target(exit, [&](const Exit& target) { sum += times_taken(target); });
    return sum;
  }
  if (exit.heat == 0) return 0;
  return exit.is_hot ? settings.hot_after : current_thread().at<uint16_t>(exit.heat) / heat_step();
}

Slot counter_by_hand(const Path& path, uint64_t target) {
  const recording::CodeAddress place = locate(target);
  const KeyPair key{std::bit_cast<uint64_t>(path),
                    place.address ^ uint64_t{place.module} << 47 ^ uint64_t{1} << 63};
  if (const Slot known = counters_by_hand.find(key); known != 0) return known;
  if (!has_room_to_count()) {
    report(recording::counters_full);
    return 0;
  }
  const Slot counter = counters_by_hand[key] = new_counter();
  log_path(counter, path, {.target = target, .jumps = path.jumps}, target != 0);
  return counter;
}

void emit_count(Assembler& a, Exit& exit, Mode mode, RegisterSet wanted, bool are_flags_live) {
  if (exit.is_counted) return emit_lending(a, mode, exit.lent, wanted);
  const auto log = [&](Slot counter, uint32_t step) {
    if (mode.is_counting)
      log_path(counter, path_of(exit), exit.way, exit.is_indirect_target() || exit.is_guarded_jump,
               step);
  };
  if (!exit.is_hot && settings.hot_after != 0 && has_room_to_count()) {
    if (exit.heat == 0) log(exit.heat = new_narrow_counter(), heat_step());
    emit_heat(a, exit, are_flags_live);
  } else if (mode.is_counting) {
    if (exit.counter == 0) log(exit.counter = new_counter(), 0);
    emit_increment(a, exit.counter, mode, are_flags_live);
  }
  if (!mode.is_counting) return emit_lending(a, mode, exit.lent, wanted);

  const Progress progress = progress_of(exit);
  const bool stays_lent = (exit.lent & wanted & bit(ticks_register)) != 0 && !are_flags_live;
  const RegisterSet between = stays_lent ? exit.lent : exit.lent & ~bit(ticks_register);
  emit_lending(a, mode, exit.lent, between);
  stays_lent ? a.alu_constant(Alu::add, place::ticks, progress.amounts[0])
             : emit_progress(a, progress, are_flags_live);
  emit_lending(a, mode, between, wanted);
}

void emit_count_so_far(Assembler& a, const Path& path, const Progress& progress) {
  const Slot counter = new_counter();
  log_path(counter, path, {}, false);
  a.inc(in_gs(counter));
  emit_progress(a, progress, false);
}

void keep_counters(Archive& archive) { archive.keep(counters_by_hand, next_narrow_counter); }

}  // namespace tally::engine

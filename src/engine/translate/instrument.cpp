#include "engine/translate/instrument.h"

#include "engine/sim/instruments.h"

namespace tally::engine {
namespace {

Instrument* chosen_instruments[2];
size_t instrument_count;

}  // namespace

void start_instruments() {
  instrument_count = 0;
  if (settings.simulates_caches) chosen_instruments[instrument_count++] = &start_cache_instrument();
  if (settings.simulates_branches) chosen_instruments[instrument_count++] = &predictor_instrument();
}

std::span<Instrument* const> instruments() { return {chosen_instruments, instrument_count}; }

Slot MissSlots::take(size_t instruction, std::initializer_list<recording::CountedEvent> events) {
  for (const recording::CountedEvent event : events)
    slots[count++] = {static_cast<uint8_t>(instruction), event};
  return new_miss_slots(events.size());
}

AccessCounts fixed_accesses(const x86::Instruction& instruction) {
  AccessCounts counts;
  if (!settings.simulates_caches || instruction.special == x86::Special::repeated_string ||
      instruction.accesses_by_lane()) {
    return counts;
  }
  for (const x86::Access& access : std::span(instruction.accesses, instruction.access_count)) {
    ++(access.is_write ? counts.writes : counts.reads);
  }
  return counts;
}

}  // namespace tally::engine

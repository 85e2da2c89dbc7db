#include "engine/process/client_requests.h"

#include "engine/calls/collection.h"
#include "engine/calls/regions.h"
#include "engine/switch.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/counters.h"
#include "recording/region_requests.h"

namespace tally::engine {
namespace {

enum ClientRequest : uint64_t {
  running_on_valgrind = 0x1001,
  callgrind_dump = 0x4354'0000,
  callgrind_zero,
  callgrind_toggle,
  callgrind_dump_with_name,
  callgrind_start,
  callgrind_stop,
  cachegrind_start = 0x4347'0000,
  cachegrind_stop,
  is_engine_here = static_cast<uint64_t>(RegionRequest::is_engine_here),
  region_begin = static_cast<uint64_t>(RegionRequest::begin),
  region_end = static_cast<uint64_t>(RegionRequest::end),
  read_totals = static_cast<uint64_t>(RegionRequest::read_totals),
};

void switch_instrumentation(bool is_on) {
  const EngineLock lock;
  if (!set_instrumenting(is_on)) return;
  // Nothing else would bring a busy thread back to the dispatcher.
  if (first_thread()->next != nullptr) empty_cache();
}

// Totals that stand still while counting is switched off would mislead, so then none is known.
EngineTotals totals_of(Thread& thread) {
  using namespace recording;
  static_assert(EngineTotals::other_branches == indirect_mispredictions + 1);
  if (!settings.instruments_at_start || !settings.collects_at_start || settings.follows_harness)
    return {};
  if (settings.simulates_branches && !counts_all_branches) {
    const EngineLock lock;
    if (!std::exchange(counts_all_branches, true)) empty_cache();
  }
  EngineTotals totals{};
  for (size_t event = 0; event <= EngineTotals::other_branches; ++event) {
    const bool is_in_profiles = event != EngineTotals::other_branches;
    const bool is_known =
        event == instructions ||
        (event < conditional_branches ? settings.simulates_caches : settings.simulates_branches);
    if (!is_known) continue;
    totals.known |= 1 << event;
    totals.values[event] = thread.total(is_in_profiles ? event : size_t{other_branches}) /
                           (event == 0 ? settings.ticks_per_instruction() : 1);
    if (is_in_profiles)
      totals.values[EngineTotals::estimated_cycles] +=
          totals.values[event] * settings.cycles[event];
  }
  if (settings.simulates()) totals.known |= 1 << EngineTotals::estimated_cycles;
  return totals;
}

}  // namespace

void serve_client_request(Thread& thread) {
  uint64_t words[2];
  if (!read_program(words, thread.registers[x86::rax])) return;
  if (words[0] >> 16 == callgrind_dump >> 16 && !settings.heeds_callgrind_requests) return;
  char text[1024] = {};
  const auto argument_text = [&] {
    read_program_text(text, sizeof text - 1, words[1]);
    return text;
  };
  switch (words[0]) {
    case running_on_valgrind:
    case is_engine_here:
      thread.registers[x86::rdx] = 1;
      return;
    case callgrind_dump:
      return dump_costs(thread, "Client Request");
    case callgrind_dump_with_name:
      return dump_costs(thread, (Text() << "Client Request: " << argument_text()).c_str());
    case callgrind_zero:
      return zero_costs(thread);
    case callgrind_toggle:
      thread.has_toggled = !thread.has_toggled;
      return;
    case callgrind_start:
    case cachegrind_start:
      return switch_instrumentation(true);
    case callgrind_stop:
    case cachegrind_stop:
      return switch_instrumentation(false);
    case region_begin:
      return begin_region(thread, argument_text());
    case region_end:
      return end_region(thread, argument_text());
    case read_totals:
      thread.registers[x86::rdx] = write_program(words[1], totals_of(thread)) ? 1 : 0;
      return;
    default:
      return;
  }
}

}  // namespace tally::engine

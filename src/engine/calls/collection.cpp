#include "engine/calls/collection.h"

#include "engine/calls/call_graph.h"
#include "engine/calls/harness.h"

namespace tally::engine {

using namespace recording;

namespace {

std::atomic<bool> instrumenting_differs_from_start;
std::atomic<bool> has_stopped_for_good;

}  // namespace

bool should_count(const Thread& thread) {
  if (has_stopped_for_good) return false;
  if (settings.follows_harness) return is_in_measured_stretch(thread);
  const bool instruments = settings.instruments_at_start != instrumenting_differs_from_start;
  if (settings.either_switch_starts) return instruments != thread.has_toggled;
  const bool is_inside =
      settings.nested_toggles_invert ? thread.open_toggles % 2 != 0 : thread.open_toggles != 0;
  return instruments && settings.collects_at_start != (thread.has_toggled != is_inside);
}

bool set_instrumenting(bool is_on) {
  const bool differs = is_on != settings.instruments_at_start;
  return instrumenting_differs_from_start.exchange(differs) != differs;
}

void stop_counting_for_good() {
  report(counters_full);
  has_stopped_for_good = true;
}

void before_flagged_function(Thread& thread, uint8_t flags, Slot arc) {
  if ((flags & CodePart::dumps_before) != 0)
    dump_costs(thread, "--dump-before=", arc_info(arc).function);
  if ((flags & CodePart::zeroes_before) != 0) zero_costs(thread);
  if ((flags & CodePart::toggles) != 0) ++thread.open_toggles;
  before_harness_hook(thread, static_cast<HarnessHook>(flags >> CodePart::hook_shift));
}

void after_flagged_function(Thread& thread, uint8_t flags, Slot arc) {
  if ((flags & CodePart::toggles) != 0) --thread.open_toggles;
  after_harness_hook(thread, static_cast<HarnessHook>(flags >> CodePart::hook_shift));
  if ((flags & CodePart::dumps_after) != 0)
    dump_costs(thread, "--dump-after=", arc_info(arc).function);
}

void zero_costs(Thread& thread) { ask(thread.slab().mailbox, Request::zero_costs); }

void dump_costs(Thread& thread, const char* trigger, Slot function) {
  Mailbox& mailbox = thread.slab().mailbox;
  copy_text(mailbox.text, sizeof mailbox.text, trigger);
  mailbox.numbers[0] = function;
  ask(mailbox, Request::dump_costs);
}

}  // namespace tally::engine

#include "engine/calls/call_graph.h"

#include "engine/code/code_map.h"
#include "engine/support/containers.h"

namespace tally::engine {

using namespace recording;

namespace {

constexpr size_t most_functions = (areas::depths.end - areas::depths.start) / sizeof(uint32_t);
constexpr size_t arc_bytes = areas::arcs.end - areas::arcs.start;

StableArray<FunctionInfo, most_functions> functions;
StableArray<ArcInfo, arc_bytes / sizeof(ArcCosts)> arcs;
// By link-time address, so that a library keeps its slots when it is loaded again.
HashMap<KeyPair, Slot> function_slots;
HashMap<KeyPair, Slot> arc_slots;

uint32_t arc_size() { return size_with_events<ArcCosts>(settings.event_count()); }

FunctionInfo& function_in(Slot function) {
  return functions[(function - areas::depths.start) / sizeof(uint32_t)];
}
ArcInfo& arc_at(Slot arc) { return arcs[(arc - areas::arcs.start) / arc_size()]; }

}  // namespace

void start_call_graph() {
  functions.add({});
  arcs.add({.function = no_function});
}

Slot function_at(uint64_t address) {
  const CodeRegion* region = find_code(address);
  if (region == nullptr) return no_function;
  const FunctionBounds bounds = function_bounds(address);
  const uint64_t entry = bounds.entry != 0 ? bounds.entry : address;
  const CodeAddress place = region->locate(entry);
  Slot& slot = function_slots[{place.address, uint64_t{place.module} + 1}];
  if (slot != 0) {
    function_in(slot).entry = entry;
    return slot;
  }
  if (areas::depths.start + functions.size() * sizeof(uint32_t) >= usable_end(areas::depths) ||
      !has_room_to_count()) {
    report(counters_full);
    return no_function;
  }
  slot = areas::depths.start + functions.size() * sizeof(uint32_t);
  const FunctionBounds first = bounds.start == entry ? bounds : function_bounds(entry);
  functions.add({entry, first.flags, region->is_plt(entry), first.hook});
  auto& record = begin_record<FunctionRecord>();
  record.slot = slot;
  record.entry = place;
  commit_record();
  return slot;
}

const FunctionInfo& function_info(Slot function) { return function_in(function); }

Slot new_cost_slot() {
  const size_t offset = size_t{arcs.size()} * arc_size();
  if (areas::arcs.start + offset + arc_size() > usable_end(areas::arcs) || !has_room_to_count()) {
    report(counters_full);
    return no_arc;
  }
  arcs.add({.function = no_function});
  return areas::arcs.start + offset;
}

Slot arc_from(uint64_t site, uint64_t return_address, Slot function) {
  if (function == no_function) return no_arc;
  const CodeAddress place = locate(site);
  Slot& slot = arc_slots[{place.address, uint64_t{place.module} << 32 | function}];
  if (slot == 0) {
    const Slot fresh = new_cost_slot();
    if (fresh == no_arc) return no_arc;
    auto& record = begin_record<ArcRecord>();
    record.slot = slot = fresh;
    record.site = place;
    record.function = function;
    commit_record();
  }
  ArcInfo& info = arc_at(slot);
  info = {site, return_address != 0 ? return_address : info.return_address, function,
          settings.charges_data ? role_of(site) : CodeRole::own};
  return slot;
}

const ArcInfo& arc_info(Slot arc) { return arc_at(arc); }

void keep_call_graph(Archive& archive) { archive.keep(functions, arcs, function_slots, arc_slots); }

}  // namespace tally::engine

#include "engine/calls/regions.h"

#include <cstring>

#include "engine/calls/call_graph.h"
#include "engine/calls/harness.h"
#include "engine/calls/totals.h"
#include "engine/support/containers.h"

namespace tally::engine {

using namespace recording;

namespace {

// By the hash of the name, and the parent.
HashMap<KeyPair, Slot> region_slots;
HashMap<uint64_t, KeyPair> region_keys;
// For `tally bench`: what is left of the measured region's path after a region's own, or null if
// that does not lead there.
HashMap<uint64_t, const char*> rests_of_path;

uint64_t hash_of_name(const char* name) {
  uint64_t hash = 1;
  for (; *name != '\0'; ++name) hash = hash_of(hash ^ (hash >> 29)) + static_cast<uint8_t>(*name);
  return hash | 1U << 31;
}

Slot parent_of(Slot region) { return static_cast<Slot>(region_keys.find(region).second); }

void match_measured_path(Slot region, Slot parent, const char* name) {
  const char* rest = parent != 0 ? rests_of_path.find(parent) : session().bench.region;
  if (rest == nullptr) return;
  if (parent == 0 || *rest != '\0') {
    rest = after_prefix(parent != 0 ? rest + 1 : rest, name);
    if (rest == nullptr || (*rest != '\0' && *rest != '/')) return;
  }
  rests_of_path[region] = rest;
}

void follow_region(Thread& thread) {
  if (!settings.follows_harness || session().bench.target != BenchTarget::region) return;
  const char* rest = thread.region != 0 ? rests_of_path.find(thread.region) : nullptr;
  follow_measured_region(thread, rest != nullptr && *rest == '\0');
}

Slot find_region(Slot parent, const char* name) {
  const KeyPair key{hash_of_name(name), parent};
  if (const Slot known = region_slots.find(key); known != 0) return known;
  const Slot slot = new_cost_slot();
  if (slot == no_arc) return 0;
  const size_t size = std::strlen(name) + 1;
  auto& record = begin_record<RegionRecord>(size);
  record.slot = slot;
  record.parent = parent;
  std::memcpy(&record + 1, name, size);
  commit_record();
  region_keys[slot] = key;
  if (settings.follows_harness) match_measured_path(slot, parent, name);
  return region_slots[key] = slot;
}

}  // namespace

void begin_region(Thread& thread, const char* name) {
  const EngineLock lock;
  const Slot region = find_region(thread.region, name);
  if (region == 0) return;
  open_costs(thread, thread.at<ArcCosts>(region).inclusive);
  ++thread.at<ArcCosts>(region).calls;
  thread.region = region;
  follow_region(thread);
}

void end_region(Thread& thread, const char* name) {
  const EngineLock lock;
  const uint64_t hash = hash_of_name(name);
  Slot ended = thread.region;
  while (ended != 0 && region_keys.find(ended).first != hash) ended = parent_of(ended);
  if (ended == 0 || ended != thread.region) report(unbalanced_regions);
  if (ended == 0) return;
  for (const Slot outside = parent_of(ended); thread.region != outside;
       thread.region = parent_of(thread.region)) {
    close_costs(thread, thread.at<ArcCosts>(thread.region).inclusive);
  }
  follow_region(thread);
}

void reopen_regions(Thread& thread) {
  for (Slot region = thread.region; region != 0; region = parent_of(region))
    open_costs(thread, thread.at<ArcCosts>(region).inclusive);
}

}  // namespace tally::engine

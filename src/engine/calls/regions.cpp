#include "engine/calls/regions.h"

#include <cstring>

#include "engine/calls/call_graph.h"
#include "engine/calls/totals.h"
#include "engine/support/containers.h"

namespace tally::engine {

using namespace recording;

namespace {

// By the hash of the name, and the parent.
HashMap<KeyPair, Slot> region_slots;
HashMap<uint64_t, KeyPair> region_keys;

uint64_t hash_of_name(const char* name) {
  uint64_t hash = 1;
  for (; *name != '\0'; ++name) hash = hash_of(hash ^ (hash >> 29)) + static_cast<uint8_t>(*name);
  return hash | 1U << 31;
}

Slot parent_of(Slot region) { return static_cast<Slot>(region_keys.find(region).second); }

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
}

void reopen_regions(Thread& thread) {
  for (Slot region = thread.region; region != 0; region = parent_of(region))
    open_costs(thread, thread.at<ArcCosts>(region).inclusive);
}

}  // namespace tally::engine

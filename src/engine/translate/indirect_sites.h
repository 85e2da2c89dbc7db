#pragma once

// Each indirect branch has a hash table of the edges to its targets. Translated code finds one by
// `jmp [table + (target & mask)]`. The edge's guard checks the target, and on a mismatch jumps to
// the next edge of the chain or to the site's stub. Needs the EngineLock.

#include "engine/translate/code_store.h"

namespace tally::engine {

struct IndirectSite {
  uint64_t table;
  uint32_t mask;
  uint32_t exit;
  uint64_t only_entry;  // the first table
  uint32_t newest_target;
  uint32_t target_count;
};

inline IndirectSite& site_of(const Exit& exit) {
  return *reinterpret_cast<IndirectSite*>(store.at(exit.table));
}

// Calls `visit` with the exit of each target that is linked.
template <typename Visit>
void for_each_target(const Exit& site, Visit visit) {
  for (uint32_t number = site_of(site).newest_target; number != 0;) {
    const Exit& target = store.exits[number];
    if (target.edge != 0) visit(target);
    number = target.older;
  }
}

// Registers the site's exit. Expects the target in rcx, and rax and rcx spilled.
uint32_t emit_lookup(x86::Assembler& a, Exit exit);

// Emits the start of the edge to one target: its guard, and then the restoring of what the site
// has spilled. The edge must be complete before `publish_target` puts it in the table.
void emit_target_check(x86::Assembler& a, Exit& target, bool are_flags_live);
void publish_target(uint32_t target);

}  // namespace tally::engine

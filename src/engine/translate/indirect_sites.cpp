#include "engine/translate/indirect_sites.h"

#include <algorithm>
#include <bit>

#include "engine/translate/instruction_emitter.h"

namespace tally::engine {

using namespace x86;

namespace {

constexpr size_t entries_per_target = 8;
constexpr size_t largest_table = 1 << 15;

const uint8_t*& entry_for(const IndirectSite& site, uint64_t target) {
  return *pointer<const uint8_t*>(site.table + (target & site.mask));
}

void drop_unlinked_targets(IndirectSite& site) {
  for (uint32_t* link = &site.newest_target; *link != 0;) {
    Exit& target = store.exits[*link];
    if (target.edge != 0) {
      link = &target.older;
    } else {
      *link = target.older;
      --site.target_count;
    }
  }
}

// A thread that races with this may miss an edge that exists, which only costs it time.
void rebuild_table(IndirectSite& site) {
  drop_unlinked_targets(site);
  const Exit& exit = store.exits[site.exit];
  const size_t wanted =
      std::min(std::bit_ceil(site.target_count * entries_per_target), largest_table);
  size_t size = site.mask / sizeof(uint64_t) + 1;
  auto* table = pointer<const uint8_t*>(site.table);
  if (site.target_count > 1 && wanted > size) {
    size = wanted;
    table = static_cast<const uint8_t**>(store.allocate_data(size * sizeof(uint64_t)));
  }
  std::fill_n(table, size, store.at(exit.stub));
  // The hot edges come last, and so first in their chains.
  for (const bool is_hot : {false, true}) {
    for_each_target(exit, [&](const Exit& target) {
      if (target.is_hot != is_hot) return;
      const uint8_t*& entry = table[target.way.target / sizeof(uint64_t) % size];
      redirect(target.link, entry);
      entry = store.at(target.edge);
    });
  }
  // Translated code reads the mask first, so it never applies a larger one to a smaller table.
  __atomic_store_n(&site.table, address_of(table), __ATOMIC_RELEASE);
  __atomic_store_n(&site.mask, (size - 1) * sizeof(uint64_t), __ATOMIC_RELEASE);
}

}  // namespace

uint32_t emit_lookup(Assembler& a, Exit exit) {
  auto& site = *static_cast<IndirectSite*>(store.allocate_data(sizeof(IndirectSite)));
  exit.table = store.offset_of(&site);
  site.exit = add_exit(exit);
  site.only_entry = address_of(store.at(store.exits[site.exit].stub));
  site.table = address_of(&site.only_entry);
  a.mov(rax, rcx, dword);
  a.alu(Alu::and_, rax, near_code(&site.mask), dword);
  a.alu(Alu::add, rax, near_code(&site.table));
  a.jmp(at(rax));
  return site.exit;
}

void emit_target_check(Assembler& a, Exit& target, bool are_flags_live) {
  const uint64_t address = target.way.target;
  if (address <= INT32_MAX) {
    a.alu_constant(Alu::cmp, rcx, static_cast<int32_t>(address));
  } else {
    a.mov_constant(rax, address);
    a.alu(Alu::cmp, rcx, rax);
  }
  target.link = emit_guard(a, entry_for(site_of(target), address));
  a.mov(rcx, place::rcx);
  if (are_flags_live) emit_restore_flags(a);
  a.mov(rax, place::rax);
}

// A broken guard still leads on along its chain, so dead edges can wait for the next rebuild.
void publish_target(uint32_t number) {
  Exit& target = store.exits[number];
  IndirectSite& site = site_of(target);
  target.older = std::exchange(site.newest_target, number);
  entry_for(site, target.way.target) = store.at(target.edge);
  if (std::has_single_bit(++site.target_count) && site.target_count > 1) rebuild_table(site);
}

}  // namespace tally::engine

#include "engine/translate/edges.h"

#include <algorithm>
#include <bit>

#include "engine/translate/call_emitter.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/places.h"
#include "engine/translate/trace_plan.h"

namespace tally::engine {

using namespace x86;

namespace {

HashMap<KeyPair, Slot> jump_counters;

constexpr size_t entries_per_edge = 8;
constexpr size_t largest_table = 1 << 15;

void emit_restore(Assembler& a, uint64_t target, bool restores_rax) {
  a.mov(rcx, place::rcx);
  if (live_flags_at(*find_code(target), target) != 0) emit_restore_flags(a);
  if (restores_rax) a.mov(rax, place::rax);
}

// An edge's Exit has the edge's code as its `stub`, and the site's next older edge as its `detail`.
template <typename Visit>
void for_each_live_edge(IndirectSite& site, Visit visit) {
  for (uint32_t* link = &site.newest_edge; *link != 0;) {
    Exit& edge = store.exits[*link];
    if (!edge.is_linked) {
      *link = edge.detail;
      --site.edge_count;
      continue;
    }
    visit(edge);
    link = &edge.detail;
  }
}

// A thread that races with this may miss an edge that exists, which only costs it time.
void rebuild_table(IndirectSite& site, const uint8_t* miss) {
  for_each_live_edge(site, [](const Exit&) {});
  const size_t wanted = std::min(std::bit_ceil(site.edge_count * entries_per_edge), largest_table);
  size_t size = site.mask / sizeof(uint64_t) + 1;
  auto* table = pointer<const uint8_t*>(site.table);
  if (site.edge_count > 1 && wanted > size) {
    size = wanted;
    table = static_cast<const uint8_t**>(store.allocate_data(size * sizeof(uint64_t)));
  }
  std::fill_n(table, size, miss);
  for_each_live_edge(site, [&](const Exit& edge) {
    const uint8_t*& entry = table[edge.target / sizeof(uint64_t) % size];
    redirect(edge.link, entry);
    entry = store.at(edge.stub);
  });
  // Translated code reads the mask first, so it never applies a larger one to a smaller table.
  __atomic_store_n(&site.table, address_of(table), __ATOMIC_RELEASE);
  __atomic_store_n(&site.mask, (size - 1) * sizeof(uint64_t), __ATOMIC_RELEASE);
}

}  // namespace

Slot jump_counter(uint64_t site, uint64_t target) {
  const recording::CodeAddress from = locate(site);
  const recording::CodeAddress to = locate(target);
  Slot& counter = jump_counters[{from.address ^ uint64_t{from.module} << 47,
                                 to.address ^ uint64_t{to.module} << 47}];
  if (counter == 0) {
    auto& record = begin_record<recording::JumpRecord>();
    record.counter = counter = new_counter();
    record.from = from;
    record.to = to;
    commit_record();
  }
  return counter;
}

void add_indirect_edge(const Exit& from, uint64_t target, Slot arc) {
  auto& site = *reinterpret_cast<IndirectSite*>(store.at(from.detail));
  const bool is_call = from.kind == ExitKind::indirect_call;
  const Slot function = is_call ? arc_info(arc).function : 0;
  const uint8_t* miss = store.at(from.stub);
  Assembler& a = store.hot;

  const uint8_t* code = a.position();
  auto& entry = *pointer<const uint8_t*>(site.table + (target & site.mask));
  const CodeOffset guard = emit_edge_guard(a, target, entry);
  if (!is_call && arc != 0) {
    emit_tail_call(a, arc, from.is_counting);
  } else if (from.is_counting) {
    a.inc(in_gs(is_call ? arc : jump_counter(from.site, target)));
  }
  emit_restore(a, target, !is_call);
  if (is_call) emit_call_setup(a, {from.target, arc, function});
  Trace& trace = continue_into(target, from.is_counting, function);

  const uint32_t number = store.exits.size();
  store.exits.add({.target = target,
                   .link = guard,
                   .stub = store.offset_of(code),
                   .detail = std::exchange(site.newest_edge, number),
                   .kind = ExitKind::edge});
  link_exit(number, trace, nullptr);

  // A broken guard still leads on along its chain, so dead edges can wait for the next rebuild.
  entry = code;
  if (std::has_single_bit(++site.edge_count) && site.edge_count > 1) rebuild_table(site, miss);
}

void link_tail_call(uint32_t number, Slot arc) {
  const Exit& exit = store.exits[number];
  Assembler& a = store.hot;
  const uint8_t* code = a.position();
  a.mov(place::rcx, rcx);
  if (live_flags_at(*find_code(exit.target), exit.target) != 0) {
    emit_spill_rax_and_flags(a);
  } else {
    a.mov(place::rax, rax);
  }
  emit_tail_call(a, arc, exit.is_counting);
  emit_restore(a, exit.target, true);
  link_exit(number, continue_into(exit.target, exit.is_counting), code);
}

}  // namespace tally::engine

#include "engine/translate/code_cache.h"

#include "engine/calls/collection.h"
#include "engine/translate/awaited_code.h"
#include "engine/translate/call_emitter.h"
#include "engine/translate/helpers.h"
#include "engine/translate/hot_path.h"
#include "engine/translate/instrument.h"
#include "engine/translate/trace_emitter.h"

namespace tally::engine {

std::atomic<uint32_t> cache_generation;
std::atomic<uint32_t> cache_epoch;

namespace {

HashMap<uint64_t, uint32_t> first_tier;
HashMap<KeyPair, uint32_t> second_tier;
// The newest trace of the first tier that starts on a page. Such a trace is shorter than a page.
HashMap<uint64_t, uint32_t> traces_by_page;
uint32_t newest_hot_trace;
constinit TracePlan next_plan;

uint64_t key_of(uint64_t address, bool is_counting) { return address << 1 | uint64_t{is_counting}; }
uint64_t page_key(uint64_t address) { return address / page_size + 2; }

const Trace* trace_or_null(uint32_t number) {
  return number != 0 ? &store.traces[number] : nullptr;
}

bool is_translated(uint64_t address, bool is_counting) {
  return find_first_tier(address, is_counting) != nullptr;
}

Destination existing(const Trace& trace) {
  return {.trace = static_cast<uint32_t>(&trace - store.traces.begin()),
          .inlined = trace.inlined,
          .lent = trace.lent,
          .needs_flags = trace.needs_flags};
}

Destination planned() {
  next_plan.finish();
  return {.inlined = next_plan.blocks().front().inlined,
          .lent = next_plan.lent(),
          .needs_flags = next_plan.needs_flags()};
}

// Drops the traces of a list for which `is_affected`, and takes the dead ones off it.
void drop_from_list(uint32_t* link, auto is_affected) {
  while (*link != 0) {
    Trace& trace = store.traces[*link];
    if (is_affected(trace)) drop_trace(*link);
    if (trace.is_dead) {
      *link = trace.next_on_page;
    } else {
      link = &trace.next_on_page;
    }
  }
}

void drop_first_tier(uint64_t start, uint64_t end) {
  for (uint64_t page = page_key(start) - 1; page <= page_key(end - 1); ++page) {
    if (traces_by_page.find(page) == 0) continue;
    drop_from_list(&traces_by_page[page], [&](const Trace& trace) {
      return trace.start < end && start < trace.start + trace.extent;
    });
  }
}

}  // namespace

void emit_routines() {
  emit_helper_table();
  emit_call_routines();
  start_instruments();
}

void keep_code_cache(Archive& archive) {
  archive.keep(store, first_tier, second_tier, traces_by_page, newest_hot_trace);
}

void make_room_in_cache() {
  static bool has_run_out;
  if (!has_run_out && !has_room_to_count()) {
    has_run_out = true;
    stop_counting_for_good();
    empty_cache();
  }
  if (!store.has_room()) empty_cache();
}

const Trace* find_first_tier(uint64_t address, bool is_counting) {
  return trace_or_null(first_tier.find(key_of(address, is_counting)));
}

const Trace* find_second_tier(uint64_t address, InlinedId inlined, bool is_counting) {
  return trace_or_null(second_tier.find({key_of(address, is_counting), inlined}));
}

Destination find_destination(uint64_t address, InlinedId inlined, bool is_hot, bool is_counting) {
  if (is_awaited(address)) return {x86::Decoded::truncated};
  if (const Trace* hot = find_second_tier(address, inlined, is_counting)) return existing(*hot);
  if (is_hot && plan_hot_trace(next_plan, address, inlined, is_counting)) return planned();
  if (inlined != 0) return find_destination(address, 0, is_hot, is_counting);
  if (const Trace* known = find_first_tier(address, is_counting)) return existing(*known);
  const x86::Decoded problem = next_plan.make(address, is_counting, is_translated);
  return problem == x86::Decoded::ok ? planned() : Destination{problem};
}

uint32_t emit_planned_trace(CodeArea& area) {
  const uint32_t number = emit_trace(area, next_plan);
  Trace& trace = store.traces[number];
  const uint64_t key = key_of(trace.start, trace.is_counting);
  (trace.is_hot ? second_tier[{key, trace.inlined}] : first_tier[key]) = number;
  trace.next_on_page = std::exchange(
      trace.is_hot ? newest_hot_trace : traces_by_page[page_key(trace.start)], number);
  return number;
}

void depend_on(uint32_t trace, uint32_t exit) {
  store.links.add({exit, std::exchange(store.traces[trace].first_link, store.links.size())});
}

void unlink(Exit& exit) {
  if (std::exchange(exit.edge, 0) == 0) return;
  exit.is_indirect_target() ? break_guard(exit.link) : lead(exit, exit.stub);
}

void drop_trace(uint32_t number) {
  Trace& trace = store.traces[number];
  if (trace.is_dead) return;
  trace.is_dead = true;
  const uint64_t key = key_of(trace.start, trace.is_counting);
  trace.is_hot ? second_tier.erase({key, trace.inlined}) : first_tier.erase(key);
  for (uint32_t link = trace.first_link; link != 0; link = store.links[link].next)
    unlink(store.exits[store.links[link].exit]);
  if (trace.guard != 0) break_guard(trace.guard);
  ++cache_generation;
}

void drop_code(uint64_t start, uint64_t end) {
  const CodeRegion* region = find_code(start);
  region != nullptr && region->is_settled() ? drop_file_code(start, end, region->file->module)
                                            : drop_first_tier(start, end);
}

void drop_file_code(uint64_t start, uint64_t end, uint32_t module) {
  drop_first_tier(start, end);
  drop_from_list(&newest_hot_trace,
                 [&](const Trace& trace) { return (trace.extent & module_bit(module)) != 0; });
}

void empty_cache() {
  ++cache_generation;
  for (uint32_t trace = 1; trace < store.traces.size(); ++trace) drop_trace(trace);
  for (const Thread* thread = first_thread(); thread != nullptr; thread = thread->next) {
    while (thread->is_in_cache) system_call(SYS_sched_yield);
  }
  ++cache_epoch;
  traces_by_page.clear();
  newest_hot_trace = 0;
  store.clear();
  emit_routines();
}

}  // namespace tally::engine

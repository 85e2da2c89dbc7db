#include "engine/translate/code_cache.h"

#include "engine/calls/collection.h"
#include "engine/code/decode_cache.h"
#include "engine/sim/sim_emitter.h"
#include "engine/translate/call_emitter.h"
#include "engine/translate/helpers.h"
#include "engine/translate/places.h"
#include "engine/translate/trace_emitter.h"

namespace tally::engine {

std::atomic<uint32_t> cache_generation;
std::atomic<uint32_t> cache_epoch;

namespace {

HashMap<uint64_t, uint32_t> traces_by_key;
// The newest trace that starts on a page. A trace is shorter than a page.
HashMap<uint64_t, uint32_t> traces_by_page;
constinit TracePlan plan;

uint64_t key_of(uint64_t address, bool is_counting) { return address << 1 | uint64_t{is_counting}; }
uint64_t page_key(uint64_t address) { return address / page_size + 2; }

Trace* find_trace(uint64_t address, bool is_counting) {
  const uint32_t number = traces_by_key.find(key_of(address, is_counting));
  return number != 0 ? &store.traces[number] : nullptr;
}

bool is_translated(uint64_t address, bool is_counting) {
  return find_trace(address, is_counting) != nullptr;
}

// Saves each exit a trip to the engine, where its target is known and it is surely no tail call.
void link_new_exits(uint32_t first) {
  for (uint32_t number = first; number < store.exits.size(); ++number) {
    const Exit& exit = store.exits[number];
    const bool is_call = exit.kind == ExitKind::call;
    if (!is_call && exit.kind != ExitKind::next && exit.kind != ExitKind::jump) continue;
    Trace* target = find_trace(exit.target, exit.is_counting);
    if (target == nullptr || (exit.kind == ExitKind::jump && target->is_function_entry)) continue;
    const CodeOffset code = is_call ? target->called_entry : target->body;
    if (code != 0) link_exit(number, *target, store.at(code));
  }
}

Trace& emit_planned_trace(bool is_counting) {
  const uint32_t first_exit = store.exits.size();
  const uint32_t number = store.traces.size();
  Trace& trace = emit_trace(plan, is_counting);
  trace.is_function_entry = is_function_entry(trace.start) || plan.region().is_plt(trace.start);
  traces_by_key[key_of(trace.start, is_counting)] = number;
  trace.next_on_page = std::exchange(traces_by_page[page_key(trace.start)], number);
  link_new_exits(first_exit);
  return trace;
}

Trace& obtain_trace(uint64_t address, bool is_counting) {
  if (Trace* known = find_trace(address, is_counting)) return *known;
  plan.make(address, is_counting, is_translated);
  return emit_planned_trace(is_counting);
}

void unlink(const Exit& exit) {
  exit.kind == ExitKind::edge ? break_guard(exit.link) : redirect(exit.link, store.at(exit.stub));
}

void emit_routines() {
  emit_helper_table();
  emit_call_routines();
  emit_sim_routines();
}

}  // namespace

void start_code_cache() {
  store.reserve_space();
  emit_routines();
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

const Trace* find_or_translate(uint64_t address, bool is_counting, x86::Decoded& why) {
  if (const Trace* known = find_trace(address, is_counting)) return known;
  why = plan.make(address, is_counting, is_translated);
  return why == x86::Decoded::ok ? &emit_planned_trace(is_counting) : nullptr;
}

bool can_translate(uint64_t address) {
  const CodeRegion* region = find_code(address);
  if (region == nullptr) return false;
  trim_decode_cache();
  const x86::Instruction* shape = nullptr;
  return decode_cached(pointer(address), pointer(readable_end(*region)), shape) ==
             x86::Decoded::ok &&
         is_translatable(*shape);
}

Trace& continue_into(uint64_t address, bool is_counting, Slot function) {
  Trace* trace = find_trace(address, is_counting);
  if (trace != nullptr && function != 0 && trace->called_entry != 0) {
    store.hot.jmp(store.at(trace->called_entry));
    return *trace;
  }
  const CodeOffset entry = store.offset_of(store.hot.position());
  if (function != 0)
    emit_called_entry(store.hot, function, is_counting,
                      live_flags_at(*find_code(address), address) != 0);
  if (trace != nullptr) store.hot.jmp(store.at(trace->body));
  if (trace == nullptr) trace = &obtain_trace(address, is_counting);
  if (function != 0) trace->called_entry = entry;
  return *trace;
}

void link_exit(uint32_t number, Trace& target, const uint8_t* code) {
  Exit& exit = store.exits[number];
  if (exit.is_linked) return;  // by another thread
  exit.is_linked = true;
  exit.next_incoming = std::exchange(target.first_incoming, number);
  if (exit.kind != ExitKind::edge) redirect(exit.link, code);
}

void link_jump(uint32_t number) {
  const Exit& exit = store.exits[number];
  Trace& target = obtain_trace(exit.target, exit.is_counting);
  link_exit(number, target, store.at(target.body));
}

void link_call(uint32_t number) {
  const Exit& exit = store.exits[number];
  Trace* target = find_trace(exit.target, exit.is_counting);
  if (target == nullptr || target->called_entry == 0) {
    target = &continue_into(exit.target, exit.is_counting, arc_info(exit.detail).function);
  }
  link_exit(number, *target, store.at(target->called_entry));
}

void drop_trace(uint32_t number) {
  Trace& trace = store.traces[number];
  if (trace.is_dead) return;
  trace.is_dead = true;
  traces_by_key.erase(key_of(trace.start, trace.is_counting));
  for (uint32_t exit = trace.first_incoming; exit != 0; exit = store.exits[exit].next_incoming) {
    unlink(store.exits[exit]);
    store.exits[exit].is_linked = false;
  }
  for (const TraceBlock& block : std::span(&store.blocks[trace.first_block], trace.block_count)) {
    if (block.guard != 0) break_guard(trace.body + block.guard);
  }
  ++cache_generation;
}

void drop_code(uint64_t start, uint64_t end) {
  for (uint64_t page = page_key(start) - 1; page <= page_key(end - 1); ++page) {
    if (traces_by_page.find(page) == 0) continue;
    for (uint32_t* link = &traces_by_page[page]; *link != 0;) {
      Trace& trace = store.traces[*link];
      if (trace.start < end && start < trace.start + trace.size) drop_trace(*link);
      if (trace.is_dead) {
        *link = trace.next_on_page;
      } else {
        link = &trace.next_on_page;
      }
    }
  }
}

void empty_cache() {
  ++cache_generation;
  for (uint32_t trace = 1; trace < store.traces.size(); ++trace) drop_trace(trace);
  for (const Thread* thread = first_thread(); thread != nullptr; thread = thread->next) {
    while (thread->is_in_cache) system_call(SYS_sched_yield);
  }
  ++cache_epoch;
  traces_by_page.clear();
  store.clear();
  emit_routines();
}

}  // namespace tally::engine

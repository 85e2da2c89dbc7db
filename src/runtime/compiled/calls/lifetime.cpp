// The -pg runtime, from a module's loading to its end. Each module links a hidden copy, which
// takes the place of glibc's.

#include "runtime/compiled/calls/arc_table.h"
#include "runtime/compiled/calls/sampler.h"
#include "runtime/compiled/calls/save_gmon.h"
#include "runtime/compiled/common/data_file.h"
#include "runtime/compiled/common/thread_slot.h"

namespace tally::compiled {

#pragma GCC visibility push(hidden)
extern intptr_t calls_slot asm("__tally_calls_slot");
SlotProbe probe_calls_slot() asm("__tally_calls_probe");
void count_new_arc(uintptr_t from, uintptr_t to) asm("__tally_calls_new_arc");
void set_profiling(int is_on) asm("moncontrol");
void ignore_start() asm("__monstartup");
void ignore_end() asm("_mcleanup");
#pragma GCC visibility pop

namespace {

ThisModule profiled_module;
constinit ThreadBlocks thread_arcs;
intptr_t claimed_calls_slot;
bool is_counting_calls;
bool has_lost_calls;

void restart_call_counts() {
  thread_arcs.clear();
  restart_sampling();
}

// Priority 0 runs before all of the module's constructors, and after all of its destructors.
[[gnu::constructor(0)]] void start_call_counts() {
  profiled_module.identify();
  thread_arcs.set_size(sizeof(ArcTable));
  claimed_calls_slot = claim_thread_slot(probe_calls_slot());
  ThisModule::at_fork(restart_call_counts);
  start_sampling(profiled_module);
  set_profiling(1);
}

[[gnu::destructor(0)]] void finish_call_counts() {
  set_profiling(0);
  save_gmon(profiled_module, stop_sampling(), thread_arcs);
  if (has_lost_calls) say("warning: %s: calls were lost for want of memory", profiled_module.name);
}

}  // namespace

void count_new_arc(uintptr_t from, uintptr_t to) {
  if (!is_counting_calls) return;
  char* table = thread_arcs.own();
  if (claimed_calls_slot != unclaimed_slot) {
    thread_word(claimed_calls_slot) = reinterpret_cast<intptr_t>(table);
  }
  if (table == nullptr || !reinterpret_cast<ArcTable*>(table)->count(from, to)) {
    has_lost_calls = true;
  }
}

// With no slot, mcount finds no table and comes to count_new_arc.
void set_profiling(int is_on) {
  is_counting_calls = is_on != 0;
  calls_slot = is_counting_calls ? claimed_calls_slot : unclaimed_slot;
  pause_sampling(!is_counting_calls);
}

// The start-up file that compilers link for -pg calls these two.
void ignore_start() {}
void ignore_end() {}

}  // namespace tally::compiled

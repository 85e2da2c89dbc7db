// The -ql runtime, from a module's loading to its end. Each module links a hidden copy.
// toolchain/assembler/add_counters.cpp describes the code that uses it.

#include <cstdlib>
#include <cstring>

#include "runtime/compiled/common/thread_blocks.h"
#include "runtime/compiled/common/thread_slot.h"
#include "runtime/compiled/lines/save_counts.h"

// From glibc 2.32 on. Without it, any program may have had threads.
[[gnu::weak]] extern char is_single_threaded asm("__libc_single_threaded");

namespace tally::compiled {

#pragma GCC visibility push(hidden)
extern const char line_tables[] asm("__start_tally_lines");
extern const char line_tables_end[] asm("__stop_tally_lines");
// Threads count here only while they have no copy of their own.
extern char shared_counters[] asm("__start_tally_counters");
extern char shared_counters_end[] asm("__stop_tally_counters");
extern intptr_t lines_slot asm("__tally_lines_slot");
SlotProbe probe_lines_slot() asm("__tally_lines_probe");
intptr_t attach_counting_thread() asm("__tally_lines_new_thread");
#pragma GCC visibility pop

// So that the sections exist in a module with no counted file.
asm(R"(.pushsection tally_lines, "aR", @progbits; .balign 8; .popsection
       .pushsection tally_counters, "awR", @nobits; .balign 8; .zero 8; .popsection)");

namespace {

ThisModule counted_module;
constinit ThreadBlocks thread_counters;
bool has_thread_without_counters;

intptr_t distance_to(const char* block) {
  return reinterpret_cast<intptr_t>(block) - reinterpret_cast<intptr_t>(shared_counters);
}

void restart_line_counts() {
  thread_counters.clear();
  std::memset(shared_counters, 0, shared_counters_end - shared_counters);
}

// Priority 0 runs before all of the module's constructors, and after all of its destructors.
[[gnu::constructor(0)]] void start_line_counts() {
  counted_module.identify();
  thread_counters.set_size(shared_counters_end - shared_counters);
  lines_slot = claim_thread_slot(probe_lines_slot());
  has_thread_without_counters = lines_slot == unclaimed_slot;
  ThisModule::at_fork(restart_line_counts);
}

[[gnu::destructor(0)]] void finish_line_counts() {
  static Profopts options;
  options.read(secure_getenv("PROFOPTS"));
  if (!options.saves) return;
  CountImage image(counted_module, line_tables, line_tables_end);
  if (image.bytes().size() == 0)
    return say("%s: no memory to save its counts", counted_module.name);
  image.add_counters(0);
  thread_counters.for_each([&](const char* block) { image.add_counters(distance_to(block)); });
  thread_counters.clear();
  if (has_thread_without_counters && (&is_single_threaded == nullptr || is_single_threaded == 0)) {
    say("warning: %s: threads had to share counters, so counts may be too low",
        counted_module.name);
  }
  save_counts(image, counted_module, options);
}

}  // namespace

intptr_t attach_counting_thread() {
  if (lines_slot == unclaimed_slot) return 0;
  const char* block = thread_counters.own();
  if (block != nullptr) return thread_word(lines_slot) = distance_to(block);
  has_thread_without_counters = true;
  return 0;
}

}  // namespace tally::compiled

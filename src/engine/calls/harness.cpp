#include "engine/calls/harness.h"

#include <linux/futex.h>

#include <cerrno>
#include <climits>
#include <ctime>
#include <utility>

#include "engine/process/cloning.h"
#include "engine/switch.h"
#include "engine/translate/code_cache.h"

namespace tally::engine {

using namespace recording;

namespace {

// The start of benchmark::State. Its inline functions fix this layout in every user's binary.
struct StateCounts {
  int64_t left;
  int64_t batch_leftover;  // by which KeepRunningBatch overshot
  int64_t most;
};

BenchControl& control() { return session().bench; }

void set_measuring(Thread& thread, bool is_on) {
  if (std::exchange(thread.harness.is_measuring, is_on) != is_on)
    control().open_stretches += is_on ? 1 : -1;
}

// Nothing else would bring a busy helper back to the dispatcher.
void alert_helper_threads() {
  const EngineLock lock;
  for (const Thread* other = first_thread(); other != nullptr; other = other->next) {
    if (!other->harness.is_runner) return empty_cache();
  }
}

void give_turn(uint32_t index) {
  uint32_t turn = control().turn;
  while (turn < index && !control().turn.compare_exchange_weak(turn, index)) {
  }
  system_call(SYS_futex, &control().turn, FUTEX_WAKE, INT_MAX);
}

// Threads that take turns never contend, so their counts repeat. If they wait for each other, the
// patience runs out, and all run together.
void wait_for_turn(uint32_t index) {
  const timespec patience{.tv_sec = control().patience_seconds};
  for (uint32_t turn = control().turn; turn < index; turn = control().turn) {
    if (system_call(SYS_futex, &control().turn, FUTEX_WAIT, turn, &patience) != -ETIMEDOUT)
      continue;
    control().threads_overlapped = true;
    give_turn(UINT32_MAX);
  }
}

// A harness that is not content with the time would go on for ever, so its second try ends the run.
void begin_benchmark(Thread& thread, x86::Reg index, x86::Reg thread_count) {
  if (thread.harness.state != 0) return;  // one constructor calls another
  const bool is_surplus =
      control().threads++ >= static_cast<uint32_t>(thread.registers[thread_count]);
  if (is_surplus || control().target == BenchTarget::nothing) {
    if (is_surplus) --control().threads;
    exit_process(thread, 0);
  }
  thread.harness = {.state = thread.registers[x86::rdi],
                    .index = static_cast<uint32_t>(thread.registers[index]),
                    .is_runner = true};
}

void set_iterations(Thread& thread) {
  const uint64_t state = std::exchange(thread.harness.state, 0);
  if (state != 0) write_program(state + offsetof(StateCounts, most), control().wanted_iterations);
}

void finish_loop(Thread& thread) {
  set_measuring(thread, false);
  StateCounts counts{};
  if (!read_program(counts, thread.registers[x86::rdi]) ||
      static_cast<uint64_t>(counts.most) != control().wanted_iterations) {
    control().has_unknown_state = true;
  }
  control().iterations += counts.most + counts.batch_leftover;
  give_turn(thread.harness.index + 1);
}

}  // namespace

bool is_in_measured_stretch(const Thread& thread) {
  switch (control().target) {
    case BenchTarget::everything:
      return true;
    case BenchTarget::region:
      return thread.harness.is_measuring && thread.harness.depth == 0;
    default:
      // The threads and processes that a benchmark starts work on its behalf.
      return thread.harness.is_runner ? thread.harness.is_measuring : control().open_stretches > 0;
  }
}

void before_harness_hook(Thread& thread, HarnessHook hook) {
  switch (hook) {
    case HarnessHook::constructs:
      return begin_benchmark(thread, x86::rcx, x86::r8);
    case HarnessHook::constructs_named:
      return begin_benchmark(thread, x86::r8, x86::r9);
    case HarnessHook::finishes_loop:
      return finish_loop(thread);
    case HarnessHook::pauses:
      if (thread.harness.is_measuring) control().has_paused = true;
      return set_measuring(thread, false);
    case HarnessHook::skips:
    case HarnessHook::skips_with_error:
      control().skip = hook;
      return give_turn(UINT32_MAX);
    case HarnessHook::test_body:
      if (control().target == BenchTarget::nothing) {
        ++control().threads;
        exit_process(thread, 0);
      }
      ++thread.harness.depth;
      if (std::exchange(thread.harness.is_runner, true)) return set_measuring(thread, true);
      control().threads = 1;
      set_measuring(thread, true);
      return alert_helper_threads();
    case HarnessHook::marks_region:
      ++thread.harness.depth;
      return;
    default:
      return;
  }
}

void after_harness_hook(Thread& thread, HarnessHook hook) {
  switch (hook) {
    case HarnessHook::constructs:
    case HarnessHook::constructs_named:
      return set_iterations(thread);
    case HarnessHook::starts_loop:
      set_measuring(thread, false);
      wait_for_turn(thread.harness.index);
      set_measuring(thread, true);
      return alert_helper_threads();
    case HarnessHook::resumes:
      return set_measuring(thread, true);
    case HarnessHook::test_body:
      if (--thread.harness.depth != 0) return;
      ++control().iterations;
      return set_measuring(thread, false);
    case HarnessHook::marks_region:
      --thread.harness.depth;
      return;
    default:
      return;
  }
}

void follow_measured_region(Thread& thread, bool is_inside) {
  if (is_inside && !thread.harness.is_measuring) ++control().iterations;
  set_measuring(thread, is_inside);
}

void note_sleep(const Thread& thread) {
  if (settings.follows_harness && thread.is_counting) control().has_slept = true;
}

}  // namespace tally::engine

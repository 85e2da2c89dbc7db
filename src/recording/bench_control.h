#pragma once

// How `tally bench` and the engine steer a benchmark harness through one run of a program.

#include <atomic>
#include <cstdint>

namespace tally::recording {

// What a function of a harness does. It is kept in the flags of its CodePart.
enum class HarnessHook : uint8_t {
  none,
  // Of benchmark::State. Since version 1.8 its constructor's first argument is a name.
  constructs,
  constructs_named,
  starts_loop,
  finishes_loop,
  pauses,
  resumes,
  skips,
  skips_with_error,
  test_body,
  marks_region,
};

enum class BenchTarget : uint8_t {
  everything,
  nothing,  // and the process ends as soon as a benchmark begins
  timed_loop,
  test_body,
  region,
};

struct BenchControl {
  // Set by tally.
  BenchTarget target;
  uint64_t wanted_iterations;  // in each thread
  uint32_t patience_seconds;   // for which a thread waits for its turn in the loop
  char region[4096];           // "outer/inner"

  // Set by the engine.
  std::atomic<uint32_t> threads;     // that began the benchmark
  std::atomic<uint64_t> iterations;  // that they finished; or entries
  std::atomic<int32_t> open_stretches;
  std::atomic<uint32_t> turn;  // a futex: the index of the last thread that may run its loop
  std::atomic<bool> threads_overlapped;
  std::atomic<bool> has_paused;
  std::atomic<bool> has_slept;
  std::atomic<bool> has_unknown_state;  // benchmark::State is not laid out as expected
  std::atomic<HarnessHook> skip;
};

}  // namespace tally::recording

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collect/sample/sampler.h"

namespace tally {

// How well the sampling went. Times are in nanoseconds.
struct SamplingSummary {
  uint64_t running_samples = 0;
  uint64_t waiting_samples = 0;
  uint64_t idle_samples = 0;  // of CPUs with nothing to do; they are not in the profile
  uint64_t lost_samples = 0;
  uint64_t cut_stacks = 0;
  uint64_t sampled_weight = 0;   // of the running samples
  uint64_t waiting_time = 0;     // of the others
  uint64_t thread_time = 0;      // how long the threads lived, in all, if their waits were sampled
  uint64_t threads = 0;          // 0 for the whole system
  uint64_t sampled_threads = 0;  // as they ran

  uint64_t cpu_time = 0;                   // of the sampled threads, by the kernel's own clock
  uint64_t unattributed_kernel_time = 0;   // the part of it that could not be sampled
  std::optional<uint64_t> counted_events;  // unless the event is the clock

  uint64_t stack_copy = 0;  // the bytes that the kernel was really asked for
  bool used_ptrace = false;
  bool lost_mappings = false;
  bool was_throttled = false;
  bool may_miss_threads = false;
  std::vector<std::string> unsampled_cores;
  uint64_t hidden_threads = 0;  // whose waits /proc would not show
};

// The notes of the run. The first always gives the rate, lost samples, cut stacks and kernel time.
std::vector<std::string> describe(const SamplingSummary& summary, const SampleOptions& options);

}  // namespace tally

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "collect/clock.h"
#include "collect/meter/region_labels.h"
#include "collect/sample/generated_code.h"
#include "collect/sample/kernel_symbols.h"
#include "collect/sample/locks/futex_table.h"
#include "collect/sample/process_table.h"
#include "collect/sample/sampling_summary.h"
#include "collect/sample/user_stack.h"
#include "profile/profile_builder.h"
#include "symbols/naming.h"

namespace tally {

// One look at one thread, by any of the samplers.
struct Sample {
  enum class State : uint8_t { running, in_kernel, waiting, waiting_for_cpu };

  Task task;
  uint64_t time = 0;
  uint64_t weight = 0;  // how much of the event it stands for; nanoseconds if the thread waits
  State state = State::running;
  const UserStack* user_stack = nullptr;
  std::span<const uint64_t> kernel_frames;  // innermost first
  LockWaitId wait;
};

// Adds samples to a profile as they come, so that nothing but their stacks' addresses is kept.
class Recorder {
public:
  // Gives the profile its events: wall time if asked for, `event`, and the numbers of samples.
  Recorder(Profile& profile, RunId run, const Event& event, const SampleOptions& options);
  // For the samples of another tool. The profile has its events already.
  Recorder(Profile& profile, RunId run, const PastRun& past);

  ProcessTable& processes() { return processes_; }
  FutexTable& futexes() { return futexes_; }
  SamplingSummary& summary() { return summary_; }
  bool follows_a_perf_map() const { return generated_.follows_a_map(); }

  // Returns the number of the sample.
  size_t add(const Sample& sample);
  // With a value for each event, in place of its weight.
  void add(const Sample& sample, std::span<const uint64_t> values);
  // Changes what the sample of a sleeping thread waited for.
  void move_wait(size_t sample, uint64_t weight, LockWaitId wait);
  LockWaitId lock_wait(LockId lock, HolderState state, StackId holder = {}) {
    return builder_.lock_wait({lock, state, holder});
  }
  StackId intern_stack(const Sample& sample);
  LocationId location_of(const UserStack::Frame& frame, const Sample& sample);
  // Puts in the summary how many threads there were, and how many were sampled as they ran.
  void count_threads();
  Naming finish(bool all_lines, const PastKernel* kernel = nullptr);

private:
  StackId with_marker(StackId caller, std::string_view name, ModuleId module = {});

  Profile& profile_;
  RunId run_;
  bool wall_ = false;
  std::optional<uint64_t> start_time_;  // of a past run, that of its first sample
  ProfileBuilder builder_{profile_};
  std::optional<RegionLabels> regions_;
  ProcessTable processes_;
  GeneratedCode generated_;
  FutexTable futexes_{builder_, processes_};
  SamplingSummary summary_;
  std::unordered_set<pid_t> sampled_threads_;
  std::unordered_map<const CodeFile*, ModuleId> modules_;
};

}  // namespace tally

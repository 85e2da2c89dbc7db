#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "collect/sample/locks/lock_sampler.h"
#include "collect/sample/recorder.h"
#include "collect/sample/rota.h"
#include "collect/sample/thread_probe.h"

namespace tally {

// Samples where threads wait, which no CPU event sees. It never disturbs them.
class WaitSampler final : private LockSampler::Sleepers {
public:
  // It gives nothing if the thread is in code whose mapping it has yet to hear of.
  using Unwinder = std::function<std::optional<UserStack>(Task, const unwind::Registers&)>;

  WaitSampler(Recorder& recorder, uint64_t period, RunningStacks running, Unwinder unwinder)
      : recorder_(recorder),
        period_(period),
        unwinder_(std::move(unwinder)),
        locks_(recorder, running) {}

  void watch(Task task);
  void watch_from_birth(Task task, uint64_t time);
  void forget(pid_t thread, uint64_t time);
  // Call it once a period.
  void tick();
  // Gives every thread a last look, whether or not it is its turn.
  void finish();
  // A running thread has been stopped, and may be one that others wait for.
  void saw_stopped(Task task, const unwind::Registers& registers);

private:
  struct Watched {
    ThreadProbe probe;
    uint64_t since = 0;
    uint64_t last_look = 0;
    uint64_t settled_at = 0;  // its sleep up to this time has been recorded
    SchedulerTimes settled_times;
    uint64_t recorded_cpu_wait = 0;
    std::optional<UserStack> stack;  // where it slept at `settled_at`
    bool was_hidden = false;
  };

  void look_at(Watched& thread);
  void record_sleep(Watched& thread, const SchedulerTimes& times, uint64_t now,
                    const std::optional<FutexWait>& futex);

  bool has(Task task) override;
  const UserStack* stack_of(pid_t thread) override;
  std::pair<Task, const UserStack*> stack_around(pid_t process, uint64_t address) override;

  Recorder& recorder_;
  uint64_t period_;
  Unwinder unwinder_;
  LockSampler locks_;
  Rota<Watched> rota_;
};

}  // namespace tally

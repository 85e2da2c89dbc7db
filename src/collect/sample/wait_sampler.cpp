#include "collect/sample/wait_sampler.h"

#include <algorithm>

namespace tally {

void WaitSampler::watch(Task task) {
  ThreadProbe probe(task);
  const SchedulerTimes times = probe.times().value_or(SchedulerTimes{});
  const uint64_t now = monotonic_time();
  forget(task.thread, now);
  rota_.threads().emplace(task.thread,
                          Watched{std::move(probe), now, now, now, times, times.waiting_for_cpu});
}

void WaitSampler::watch_from_birth(Task task, uint64_t time) {
  rota_.threads().emplace(task.thread, Watched{ThreadProbe(task), time, time, time});
}

void WaitSampler::forget(pid_t thread, uint64_t time) {
  const auto entry = rota_.threads().extract(thread);
  if (entry) recorder_.summary().thread_time += time - std::min(time, entry.mapped().since);
}

void WaitSampler::tick() {
  rota_.visit_next([this](Watched& thread) { look_at(thread); });
}

void WaitSampler::finish() {
  for (auto& [id, thread] : rota_.threads()) {
    look_at(thread);
    recorder_.summary().thread_time += thread.last_look - thread.since;
  }
}

void WaitSampler::look_at(Watched& thread) {
  const Task task = thread.probe.task();
  const auto times = thread.probe.times();
  if (!times) return;
  const uint64_t now = monotonic_time();
  if (const uint64_t wait = times->waiting_for_cpu - thread.recorded_cpu_wait; wait >= period_) {
    recorder_.add({task, now, wait, Sample::State::waiting_for_cpu});
    thread.recorded_cpu_wait += wait;
  }
  if (const auto registers = thread.probe.look().asleep_at) {
    if (!thread.stack || *times != thread.settled_times) {
      thread.stack = unwinder_(task, *registers);
      if (thread.probe.times() != times) thread.stack.reset();  // it woke while it was being read
    }
    if (thread.stack) record_sleep(thread, *times, now);
  }
  if (thread.probe.is_hidden() && !std::exchange(thread.was_hidden, true)) {
    ++recorder_.summary().hidden_threads;
  }
  thread.last_look = now;
}

// A thread slept for the time that the scheduler does not account for, so the weights stay true
// when looks come late. The cap keeps time that a hypervisor took from piling up over a long run.
void WaitSampler::record_sleep(Watched& thread, const SchedulerTimes& times, uint64_t now) {
  const uint64_t awake = times.running - thread.settled_times.running + times.waiting_for_cpu -
                         thread.settled_times.waiting_for_cpu;
  const uint64_t elapsed = now - thread.settled_at;
  const uint64_t cap = 4 * std::max(period_, now - thread.last_look);
  const uint64_t slept = std::min(elapsed - std::min(elapsed, awake), cap);
  thread.settled_at = now;
  thread.settled_times = times;
  if (slept == 0 || !thread.stack) return;
  recorder_.add({thread.probe.task(), now, slept, Sample::State::waiting, &*thread.stack});
}

}  // namespace tally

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
  locks_.check_traps();
  rota_.visit_next([this](Watched& thread) { look_at(thread); });
  locks_.follow(*this);
}

void WaitSampler::finish() {
  locks_.check_traps();
  for (auto& [id, thread] : rota_.threads()) {
    look_at(thread);
    recorder_.summary().thread_time += thread.last_look - thread.since;
  }
  locks_.follow(*this);
}

void WaitSampler::saw_stopped(Task task, const unwind::Registers& registers) {
  if (!locks_.is_sought(task)) return;
  if (const auto stack = unwinder_(task, registers)) locks_.saw_stopped(task, *stack);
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
  if (const ThreadProbe::Look look = thread.probe.look(); look.asleep_at) {
    if (!thread.stack || *times != thread.settled_times)
      thread.stack = unwinder_(task, *look.asleep_at);
    if (!thread.stack) return;  // the next look accounts for this time too
    if (thread.probe.times() != times) thread.stack.reset();  // it woke while it was being read
    if (thread.stack) record_sleep(thread, *times, now, look.futex);
  }
  if (thread.probe.is_hidden() && !std::exchange(thread.was_hidden, true)) {
    ++recorder_.summary().hidden_threads;
  }
  thread.last_look = now;
}

// A thread slept for the time that the scheduler does not account for, so the weights stay true
// when looks come late. The cap keeps time that a hypervisor took from piling up over a long run.
void WaitSampler::record_sleep(Watched& thread, const SchedulerTimes& times, uint64_t now,
                               const std::optional<FutexWait>& futex) {
  const uint64_t awake = times.running - thread.settled_times.running + times.waiting_for_cpu -
                         thread.settled_times.waiting_for_cpu;
  const uint64_t elapsed = now - thread.settled_at;
  const uint64_t cap = 4 * std::max(period_, now - thread.last_look);
  const uint64_t slept = std::min(elapsed - std::min(elapsed, awake), cap);
  thread.settled_at = now;
  thread.settled_times = times;
  if (slept == 0 || !thread.stack) return;
  const Sample sample{thread.probe.task(), now, slept, Sample::State::waiting, &*thread.stack};
  if (futex) {
    locks_.add(sample, *futex);
  } else {
    recorder_.add(sample);
  }
}

bool WaitSampler::has(Task task) {
  const auto found = rota_.threads().find(task.thread);
  return found != rota_.threads().end() && found->second.probe.task().process == task.process;
}

const UserStack* WaitSampler::stack_of(pid_t thread) {
  const Watched& watched = rota_.threads().at(thread);
  return watched.stack && watched.probe.times() == watched.settled_times ? &*watched.stack
                                                                         : nullptr;
}

std::pair<Task, const UserStack*> WaitSampler::stack_around(pid_t process, uint64_t address) {
  for (const auto& [id, thread] : rota_.threads()) {
    const Task task = thread.probe.task();
    if (task.process == process && thread.stack && thread.stack->frame_around(address) != nullptr)
      return {task, stack_of(id)};
  }
  return {};
}

}  // namespace tally

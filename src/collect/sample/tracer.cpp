#include "collect/sample/tracer.h"

#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

constexpr uint64_t wakeup_latency = 200'000;  // of tally, when nothing holds it up

bool is_alive(pid_t thread) {
  const auto status = status_of(thread);
  return status && status->state != 'Z';
}

}  // namespace

Tracer::Tracer(const SampleOptions& options, Recorder& recorder)
    : recorder_(recorder),
      ticker_(options.frequency),
      unwinder_(recorder.processes()),
      is_launched_(!options.command.empty()) {
  if (!options.wall) return;
  waits_.emplace(
      recorder, ticker_.period(), RunningStacks::by_stopping,
      [this](Task task, const unwind::Registers& at) { return unwinder_.unwind(task, at); });
}

void Tracer::attach(pid_t process) {
  root_ = process;
  int error = ESRCH;
  // Threads that traced ones create are traced by themselves, so this comes to an end.
  for (bool found_more = true; std::exchange(found_more, false);) {
    for (const pid_t thread : threads_of(process)) {
      if (rota_.threads().contains(thread)) continue;
      if (seize_thread(thread)) {
        adopt(thread);
        found_more = true;
      } else {
        error = errno;
      }
    }
  }
  if (!rota_.threads().empty()) return;
  fail(
      "process {}: cannot sample with ptrace: {}; detach any debugger, and run as root, lower "
      "kernel.yama.ptrace_scope or, in Docker, add --cap-add PERFMON or SYS_PTRACE",
      process, std::strerror(error));
}

void Tracer::sample_until_over(Subject& subject, const std::function<bool()>& is_called_off) {
  ask_for_prompt_wakeups();
  while (handle_news() && subject.wait_until(ticker_.next())) {
    if (is_called_off && is_called_off()) break;
    if (ticker_.is_due()) tick();
    if (root_stop_signal_ != 0 && is_launched_) follow_stop();
  }
  wind_down();
  if (waits_) waits_->finish();
  for (auto& [id, thread] : rota_.threads()) count_time(thread);
}

// The rest of the job can take its own signals only while tally runs, so it gets a moment for that.
void Tracer::follow_stop() {
  constexpr uint64_t grace = 50'000'000;
  if (monotonic_time() < root_stopped_at_ + grace) return;
  root_stopped_at_ = monotonic_time();
  if (Child::follow_stop(root_stop_signal_)) root_stop_signal_ = 0;
}

// No thread may be left with a system call broken off, or with registers that are not its own.
void Tracer::wind_down() {
  constexpr uint64_t patience = 2'000'000'000;
  is_ending_ = true;
  for (const uint64_t give_up = monotonic_time() + patience; monotonic_time() < give_up;
       usleep(200)) {
    std::vector<pid_t> unsettled;
    for (const auto& [id, thread] : rota_.threads()) {
      if (thread.transfer) interrupt_thread(id);
      if ((thread.transfer || interrupted_.contains(id)) && is_alive(id)) unsettled.push_back(id);
    }
    if (unsettled.empty()) return;
    for (const pid_t thread : unsettled) take_stop(thread);
  }
}

Tracer::Traced& Tracer::adopt(pid_t thread) {
  if (const auto known = rota_.threads().find(thread); known != rota_.threads().end()) {
    return known->second;
  }
  const Task task{process_of(thread), thread};
  ThreadProbe probe(task);
  const SchedulerTimes times = probe.times().value_or(SchedulerTimes{});
  if (waits_) waits_->watch(task);
  busy_.insert(thread);
  return rota_.threads()
      .emplace(thread, Traced{std::move(probe), times, times.running})
      .first->second;
}

void Tracer::forget(pid_t thread) {
  rota_.threads().erase(thread);
  busy_.erase(thread);
  interrupted_.erase(thread);
  if (waits_) waits_->forget(thread, monotonic_time());
}

void Tracer::tick() {
  is_tick_late_ = monotonic_time() - ticker_.last() > wakeup_latency;
  if (waits_) waits_->tick();
  rota_.visit_next([this](Traced& thread) { busy_.insert(thread.probe.task().thread); });
  std::erase_if(busy_, [this](pid_t thread) {
    return !interrupted_.contains(thread) && !interrupt_if_running(adopt(thread));
  });
}

// Returns whether the thread is worth a look on the next tick. One that has not had a CPU since the
// last look is left alone: it has used no time, and might never get to use any.
bool Tracer::interrupt_if_running(Traced& thread) {
  const auto times = thread.probe.times();
  if (!times || thread.transfer) return false;
  const bool has_run = std::exchange(thread.last_seen, *times) != *times;
  if (!has_run) return false;
  const ThreadProbe::Look look = thread.probe.look();
  if (look.asleep_at) {
    constexpr size_t most_beds = 256;
    if (thread.beds.size() == most_beds) thread.beds.clear();
    thread.beds.emplace(look.asleep_at->pc(), look.asleep_at->sp());
  }
  if (look.is_runnable || thread.probe.is_hidden()) {
    interrupt_thread(thread.probe.task().thread);
    interrupted_.insert(thread.probe.task().thread);
    thread.was_tick_late = is_tick_late_;
  }
  return true;
}

// Returns false once the first process has ended, which is left for its parent to wait for.
bool Tracer::handle_news() {
  // The limit keeps a program that stops all the time from holding up the ticks.
  for (size_t left = rota_.threads().size() + 1; left > 0; --left) {
    siginfo_t news{};
    if (waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
    const pid_t thread = news.si_pid;
    if (thread == 0) break;
    if (news.si_code == CLD_TRAPPED) {
      take_stop(thread);
      continue;
    }
    if (thread == root_) return false;
    if (rota_.threads().contains(thread)) {
      count_time(adopt(thread));
      recorder_.processes().ended(adopt(thread).probe.task());
      forget(thread);
    }
    waitid(P_PID, static_cast<id_t>(thread), &news, WEXITED | WNOHANG | __WALL);
  }
  return true;
}

void Tracer::take_stop(pid_t thread) {
  siginfo_t stop{};
  waitid(P_PID, static_cast<id_t>(thread), &stop, WSTOPPED | WNOHANG | __WALL);
  if (stop.si_code == CLD_TRAPPED) on_stop(thread, stop.si_status);
}

void Tracer::on_stop(pid_t thread, int stop_code) {
  if (const auto former = id_before_exec(thread, stop_code)) on_exec(thread, *former);
  const bool is_new = !rota_.threads().contains(thread);
  Traced& traced = adopt(thread);
  if (is_new) recorder_.processes().appeared(traced.probe.task());
  TraceeStop stop(thread, stop_code, traced.transfer);
  if (traced.probe.task().process == root_) {
    root_stop_signal_ = stop.stop_signal();
    root_stopped_at_ = monotonic_time();
  }
  // Any stop uses up the interrupt.
  const bool was_interrupted = interrupted_.erase(thread) > 0 && stop.is_interrupt();
  if (const auto registers = stop.registers();
      registers && (was_interrupted || stop.is_in_transfer())) {
    const bool is_unfair =
        was_interrupted && stop.is_in_system_call() && was_descheduled(traced, *registers);
    if (!is_unfair) take_sample(traced, *registers);
    if (waits_) waits_->saw_stopped(traced.probe.task(), *registers);
  }
  stop.resume(is_ending_);
}

void Tracer::on_exec(pid_t process, pid_t former_thread) {
  if (rota_.threads().contains(process) && former_thread == process) count_time(adopt(process));
  forget(former_thread);
  forget(process);
  recorder_.processes().executed(process, name_of_thread(process));
  adopt(process);
}

// Threads tend to sleep or lose their CPU in system calls, and stay there without using time. Such
// a place is a fair sample only if it was tally's own wakeup, on time, that took the CPU.
bool Tracer::was_descheduled(const Traced& thread, const unwind::Registers& registers) {
  const SchedulerTimes times = thread.probe.times().value_or(thread.last_seen);
  if (times.turns == thread.last_seen.turns) return false;
  const uint64_t waited = times.waiting_for_cpu - thread.last_seen.waiting_for_cpu;
  return thread.was_tick_late || waited > wakeup_latency / 2 ||
         thread.beds.contains({registers.pc(), registers.sp()});
}

// The time since the last sample goes to this one, so the total stays true when ticks are missed.
void Tracer::take_sample(Traced& thread, const unwind::Registers& registers) {
  count_time(thread);
  const auto period = static_cast<int64_t>(ticker_.period());
  if (thread.credit < period / 2 || thread.unsampled_time == 0) return;
  thread.credit = std::min(thread.credit - period, period);
  const Task task = thread.probe.task();
  if (std::has_single_bit(++thread.samples)) {
    recorder_.processes().renamed(task, name_of_thread(task.thread));
  }
  const UserStack stack = unwinder_.unwind(task, registers);
  recorder_.add({task, monotonic_time(), std::exchange(thread.unsampled_time, 0),
                 Sample::State::running, &stack});
}

void Tracer::count_time(Traced& thread) {
  thread.last_seen = thread.probe.times().value_or(thread.last_seen);
  const uint64_t time = thread.last_seen.running - thread.counted_time;
  thread.counted_time += time;
  thread.unsampled_time += time;
  thread.credit += static_cast<int64_t>(time);
  recorder_.summary().cpu_time += time;
}

}  // namespace tally

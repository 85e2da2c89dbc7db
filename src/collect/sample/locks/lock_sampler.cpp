#include "collect/sample/locks/lock_sampler.h"

#include <algorithm>

#include "collect/perf/proc_files.h"

namespace tally {
namespace {

bool holds_mutex(Task task, std::pair<pid_t, uint64_t> mutex) {
  if (mutex.first != task.process) return false;
  const auto state = MutexState::read(task.thread, mutex.second);
  return state && state->is_held_by(task.thread);
}

// Of a thread that has not run since it was seen off the CPU.
HolderState state_of_unmoved(pid_t thread) {
  const char state = status_of(thread).value_or(ProcessStatus{}).state;
  if (state == 't') return HolderState::running;  // a tracer has stopped it for a moment
  return state == 'R' ? HolderState::woken : HolderState::asleep;
}

// Unlike std::erase_if, it lets `is_done` change the entry.
template <typename Map>
void drop_finished(Map& map, auto is_done) {
  for (auto entry = map.begin(); entry != map.end();)
    entry = is_done(entry->first, entry->second) ? map.erase(entry) : std::next(entry);
}

}  // namespace

void LockSampler::check_traps() {
  drop_finished(pursuits_, [&](Mutex mutex, Pursuit& pursuit) {
    if (!pursuit.trap) return false;
    const auto caught = pursuit.trap->check(recorder_.processes().space_of(mutex.first));
    if (!caught) return false;
    settle(mutex, pursuit, caught->is_at_lock_call ? HolderState::brief : HolderState::running,
           &caught->stack);
    return true;
  });
}

void LockSampler::add(Sample sample, const FutexWait& wait) {
  const LockId lock = recorder_.futexes().add(sample.task, wait);
  if (!recorder_.futexes()[lock].module) unplaced_.emplace(sample.task.process, lock);
  sample.wait = recorder_.lock_wait(lock, HolderState::unseen);
  const size_t number = recorder_.add(sample);
  if (!wait.suits_a_mutex()) return;
  Pursuit& pursuit = pursuits_[{sample.task.process, wait.address}];
  pursuit.waiter = sample.task.thread;
  pursuit.waits.push_back({number, sample.weight, lock});
}

void LockSampler::follow(Sleepers& sleepers) {
  for (const auto& [process, lock] : std::exchange(unplaced_, {})) {
    const auto [task, stack] =
        sleepers.stack_around(process, recorder_.futexes()[lock].wait.address);
    if (stack != nullptr) note_frame(lock, task, *stack);
  }
  drop_finished(pursuits_,
                [&](Mutex mutex, Pursuit& pursuit) { return !pursue(mutex, pursuit, sleepers); });
}

// Returns whether the holder's stack is yet to come.
bool LockSampler::pursue(Mutex mutex, Pursuit& pursuit, Sleepers& sleepers) {
  constexpr ptrdiff_t most_traps = 4;  // each costs tally about a tenth of a millisecond
  const auto state = MutexState::read(pursuit.waiter, mutex.second);
  if (!state) return false;
  if (!state->is_held_by(pursuit.holder) && pursuit.older_waits > 0) {
    pursuit.waits.erase(pursuit.waits.begin(),
                        pursuit.waits.begin() + static_cast<ptrdiff_t>(pursuit.older_waits));
    pursuit.trap.reset();
  }
  pursuit.older_waits = pursuit.waits.size();
  if (pursuit.waits.empty()) return false;
  if (state->is_free()) {
    settle(mutex, pursuit, HolderState::nobody, nullptr);
    return false;
  }
  const Task holder{mutex.first, state->owner};
  if (!sleepers.has(holder)) return false;
  pursuit.holder = holder.thread;
  for (const Wait& wait : pursuit.waits) recorder_.futexes()[wait.lock].had_owner = true;
  if (const UserStack* stack = sleepers.stack_of(holder.thread)) {
    settle(mutex, pursuit, state_of_unmoved(holder.thread), stack);
    return false;
  }
  if (running_ == RunningStacks::by_stopping || pursuit.trap) return true;
  if (std::ranges::count_if(pursuits_, [](auto& one) { return !!one.second.trap; }) >= most_traps)
    return false;
  pursuit.trap =
      HolderTrap::set(holder, mutex.second, running_ == RunningStacks::by_trap_also_in_kernel);
  return pursuit.trap.has_value();
}

bool LockSampler::is_sought(Task task) {
  return std::ranges::any_of(pursuits_, [&](auto& one) { return holds_mutex(task, one.first); });
}

void LockSampler::saw_stopped(Task task, const UserStack& stack) {
  drop_finished(pursuits_, [&](Mutex mutex, Pursuit& pursuit) {
    if (!holds_mutex(task, mutex)) return false;
    pursuit.holder = task.thread;
    settle(mutex, pursuit, HolderState::running, &stack);
    return true;
  });
}

void LockSampler::settle(Mutex mutex, const Pursuit& pursuit, HolderState state,
                         const UserStack* stack) {
  const Task holder{mutex.first, pursuit.holder};
  const Sample seen{.task = holder, .time = monotonic_time(), .user_stack = stack};
  const StackId id = stack != nullptr ? recorder_.intern_stack(seen) : StackId{};
  for (const Wait& wait : pursuit.waits)
    recorder_.move_wait(wait.sample, wait.weight, recorder_.lock_wait(wait.lock, state, id));
  if (stack != nullptr) note_frame(pursuit.waits.back().lock, holder, *stack);
}

void LockSampler::note_frame(LockId lock, Task task, const UserStack& stack) {
  Futex& futex = recorder_.futexes()[lock];
  const uint64_t address = futex.wait.address;
  const UserStack::Frame* frame = stack.frame_around(address);
  if (frame == nullptr) return;
  futex.frames.insert({recorder_.location_of(*frame, {.task = task, .time = monotonic_time()}),
                       static_cast<int64_t>(address - (frame + 1)->sp),
                       static_cast<int64_t>(address - frame->sp)});
}

}  // namespace tally

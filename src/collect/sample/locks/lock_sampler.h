#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "collect/sample/locks/futex.h"
#include "collect/sample/locks/holder_trap.h"
#include "collect/sample/recorder.h"

namespace tally {

// How a sampler can get the stack of a thread that runs.
enum class RunningStacks : uint8_t { by_stopping, by_trap, by_trap_also_in_kernel };

// Records sleeps on futexes, and finds out what the holders of mutexes do meanwhile. It takes a
// stack for a holder's only if the mutex was certainly held by that thread just then.
class LockSampler {
public:
  class Sleepers {
  public:
    virtual bool has(Task task) = 0;
    // Null unless the thread has not run since this stack was read.
    virtual const UserStack* stack_of(pid_t thread) = 0;
    // The same for the thread in whose frames the address lies.
    virtual std::pair<Task, const UserStack*> stack_around(pid_t process, uint64_t address) = 0;

  protected:
    ~Sleepers() = default;
  };

  LockSampler(Recorder& recorder, RunningStacks running) : recorder_(recorder), running_(running) {}

  // A round of looks at threads is: `check_traps`, any number of `add`, and `follow`.
  void check_traps();
  void add(Sample sample, const FutexWait& wait);
  void follow(Sleepers& sleepers);

  // For a thread that is stopped: whether it holds a mutex whose holder is sought.
  bool is_sought(Task task);
  void saw_stopped(Task task, const UserStack& stack);

private:
  struct Wait {
    size_t sample = 0;
    uint64_t weight = 0;
    LockId lock;
  };
  // The waits for one mutex that still lack its holder's stack.
  struct Pursuit {
    pid_t waiter = 0;
    pid_t holder = 0;
    std::vector<Wait> waits;
    size_t older_waits = 0;  // from before this round
    std::optional<HolderTrap> trap;
  };
  using Mutex = std::pair<pid_t, uint64_t>;

  bool pursue(Mutex mutex, Pursuit& pursuit, Sleepers& sleepers);
  void settle(Mutex mutex, const Pursuit& pursuit, HolderState state, const UserStack* stack);
  void note_frame(LockId lock, Task task, const UserStack& stack);

  Recorder& recorder_;
  RunningStacks running_;
  std::map<Mutex, Pursuit> pursuits_;
  std::set<std::pair<pid_t, LockId>> unplaced_;  // waited on in this round, and in no binary
};

}  // namespace tally

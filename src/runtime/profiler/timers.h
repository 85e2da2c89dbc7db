#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstddef>

#include "runtime/profiler/settings.h"

namespace tally::profiler {

// The timers whose signals take the samples. They are POSIX timers, since ITIMER_PROF outlives an
// exec and kills the next program. Use it only inside Exclusive::run, except where noted.
class Timers {
public:
  // Returns 0, or minus the error number.
  int64_t start(const Settings& settings, int signal);
  void stop();
  // In the child of a fork, which inherits no timers and no threads.
  void abandon();

  // With per-thread timers, gives the calling thread one if it has none.
  void add_own_thread();
  // Starts the thread that finds new threads, unless it runs. Call it outside Exclusive::run.
  void start_watcher();

  // Whether a signal came from one of these timers. It needs no lock.
  bool sent(const siginfo_t& signal) const {
    return signal.si_code == SI_TIMER && signal.si_value.sival_ptr == this;
  }

private:
  struct ThreadTimer {
    pid_t thread = 0;
    int timer = 0;
    bool is_alive = false;
  };

  int create(pid_t thread);
  int add_thread(pid_t thread);
  bool follow_threads();
  static void* watch(void* timers);

  Settings settings_;
  int signal_ = 0;
  bool is_running_ = false;
  bool has_watcher_ = false;
  pid_t watcher_ = 0;
  int process_timer_ = 0;
  ThreadTimer thread_timers_[1 << 15];  // sorted by thread
  size_t thread_count_ = 0;
};

}  // namespace tally::profiler

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>

#include "collect/sample/live_unwinder.h"
#include "collect/sample/recorder.h"
#include "collect/sample/rota.h"
#include "collect/sample/thread_probe.h"
#include "collect/sample/tracee.h"
#include "collect/sample/wait_sampler.h"
#include "collect/subject.h"

namespace tally {

// Traces a process and its descendants, and samples the threads that run. One thread must make all
// the calls, and the tracing lasts until that thread ends.
class Tracer {
public:
  Tracer(const SampleOptions& options, Recorder& recorder);

  // Throws if the process may not be traced.
  void attach(pid_t process);
  // Also returns once `is_called_off` says so.
  void sample_until_over(Subject& subject, const std::function<bool()>& is_called_off = {});

private:
  struct Traced {
    ThreadProbe probe;
    SchedulerTimes last_seen;
    uint64_t counted_time = 0;  // its running time up to here is in the summary
    uint64_t unsampled_time = 0;
    // Its running time less a period for each sample, which holds it to the rate.
    int64_t credit = 0;
    bool was_tick_late = false;
    std::set<std::pair<uint64_t, uint64_t>> beds;  // the pc and sp at which it has been seen asleep
    uint64_t samples = 0;
    std::optional<CutTransfer> transfer;
  };

  Traced& adopt(pid_t thread);
  void forget(pid_t thread);
  void tick();
  void follow_stop();
  bool interrupt_if_running(Traced& thread);
  bool handle_news();
  void take_stop(pid_t thread);
  void wind_down();
  void on_stop(pid_t thread, int stop_code);
  void on_exec(pid_t process, pid_t former_thread);
  void take_sample(Traced& thread, const unwind::Registers& registers);
  void count_time(Traced& thread);
  static bool was_descheduled(const Traced& thread, const unwind::Registers& registers);

  Recorder& recorder_;
  Ticker ticker_;
  LiveUnwinder unwinder_;
  bool is_launched_;
  std::optional<WaitSampler> waits_;
  pid_t root_ = 0;
  int root_stop_signal_ = 0;  // not zero while job control has stopped it
  uint64_t root_stopped_at_ = 0;
  bool is_ending_ = false;
  bool is_tick_late_ = false;
  Rota<Traced> rota_;
  std::set<pid_t> busy_;         // looked at on every tick, and not only in their turn
  std::set<pid_t> interrupted_;  // and not yet stopped
};

}  // namespace tally

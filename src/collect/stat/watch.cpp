#include "collect/stat/watch.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/signal_relay.h"
#include "collect/meter/regions.h"

namespace tally {
namespace {

using StatClock = std::chrono::steady_clock;

// Becomes readable when the process ends.
Descriptor end_of_process(pid_t process) {
  Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  if (!handle) fail_with_errno(fmt::format("process {}", process), "watch");
  return handle;
}

// Becomes readable when tally is told to stop.
Descriptor stop_request() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Reports each interval's counts.
class IntervalReporter {
public:
  IntervalReporter(const StatRequest& request, const CounterSet& counters)
      : request_(request), counters_(counters), previous_(request.events.events().size()) {}

  Nanoseconds elapsed() const { return StatClock::now() - start_; }

  // Returns when one of the two is readable, or the request's duration is over.
  void wait_for(const Descriptor& first, const Descriptor& second = Descriptor()) {
    pollfd watched[] = {{first.get(), POLLIN, 0}, {second.get(), POLLIN, 0}};
    const Nanoseconds end = request_.duration.value_or(Nanoseconds::max());
    const Nanoseconds interval = request_.interval.value_or(Nanoseconds::max());
    for (Nanoseconds next = interval; elapsed() < end;) {
      if (elapsed() >= next) {
        report(counters_.read());
        next = (elapsed() / interval + 1) * interval;
      }
      const int64_t wait = std::max(std::min(next, end) - elapsed(), Nanoseconds{}).count();
      const timespec timeout{wait / 1'000'000'000, wait % 1'000'000'000};
      if (ppoll(watched, std::size(watched), &timeout, nullptr) > 0) return;
    }
  }

  StatRun finish() {
    StatRun run{.wall_time = elapsed()};
    run.counts = counters_.read();
    if (request_.interval) report(run.counts);
    return run;
  }

private:
  void report(const std::vector<EventCount>& totals) {
    std::vector<EventCount> counts = totals;
    for (size_t index = 0; index < counts.size(); ++index) {
      counts[index] = totals[index].since(previous_[index]);
    }
    request_.on_interval(elapsed(), counts);
    previous_ = totals;
  }

  const StatRequest& request_;
  const CounterSet& counters_;
  std::vector<EventCount> previous_;
  StatClock::time_point start_ = StatClock::now();
};

}  // namespace

StatRun watch_command(const StatRequest& request) {
  const std::string path = find_program(request.command.at(0));
  const std::vector<EventRecipe> region_events = events_for_scopes(request.events.events());
  const DescriptorAllowance allowance;
  std::vector<std::string> warnings;
  const auto memory = memory_for_regions(counters_of(region_events), warnings);
  const CounterSet counters(request.events.groups);
  const SignalRelay relay;
  IntervalReporter reporter(request, counters);
  const pid_t program = start_process(path, request.command, [&] {
    relay.restore();
    allowance.restore();
  });
  relay.pass_to(program);
  if (request.interval) reporter.wait_for(end_of_process(program));
  const ExitStatus status = wait_for(program);
  StatRun run = reporter.finish();
  run.status = status;
  run.regions =
      memory ? read_regions(*memory, region_events, program) : Measurements{.warnings = warnings};
  return run;
}

StatRun watch_process(const StatRequest& request) {
  const DescriptorAllowance allowance;
  const Descriptor ended = end_of_process(request.process);
  if (request.command.empty()) {
    const Descriptor stopped = stop_request();
    const CounterSet counters(request.events.groups, request.process);
    IntervalReporter reporter(request, counters);
    reporter.wait_for(ended, stopped);
    return reporter.finish();
  }
  const std::string path = find_program(request.command[0]);
  const CounterSet counters(request.events.groups, request.process);
  const SignalRelay relay;
  IntervalReporter reporter(request, counters);
  const pid_t timer = start_process(path, request.command, [&] {
    relay.restore();
    allowance.restore();
  });
  relay.pass_to(timer);
  reporter.wait_for(ended, end_of_process(timer));
  StatRun run = reporter.finish();
  run.status = wait_for(timer);
  return run;
}

}  // namespace tally

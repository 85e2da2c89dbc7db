#include "collect/stat/watch.h"

#include <algorithm>

#include "collect/clock.h"
#include "collect/meter/regions.h"
#include "collect/subject.h"

namespace tally {
namespace {

// Starts the subject, and reports each interval's counts until it is over.
StatRun count_until_over(const StatRequest& request, const CounterSet& counters, Subject& subject,
                         pid_t& process) {
  const uint64_t start = monotonic_time();
  const auto elapsed = [&] { return Nanoseconds(monotonic_time() - start); };
  std::vector<EventCount> previous(request.events.events().size());
  const auto report = [&](const std::vector<EventCount>& totals) {
    std::vector<EventCount> counts(totals.size());
    std::ranges::transform(totals, previous, counts.begin(), &EventCount::since);
    request.on_interval(elapsed(), counts);
    previous = totals;
  };

  process = subject.start();
  const Nanoseconds interval = request.interval.value_or(Nanoseconds::max());
  for (Nanoseconds next = interval;
       subject.wait_until(start + next.count()) && !subject.has_ended();) {
    if (elapsed() < next) continue;
    report(counters.read());
    next = (elapsed() / interval + 1) * interval;
  }
  StatRun run{.wall_time = elapsed()};
  run.counts = counters.read();
  if (request.interval) report(run.counts);
  run.status = subject.finish();
  return run;
}

}  // namespace

StatRun watch_once(const StatRequest& request) {
  Subject subject(request.command, request.process, request.duration.count());
  pid_t process = 0;
  if (request.process != 0) {
    return count_until_over(request, {request.events.groups, request.process}, subject, process);
  }
  const EventChoice in_regions = events_for_scopes(request.events.events());
  std::vector<std::string> warnings;
  const auto memory = memory_for_regions(in_regions.groups, warnings);
  StatRun run = count_until_over(request, CounterSet(request.events.groups), subject, process);
  run.regions = memory ? read_regions(*memory, in_regions.groups, process)
                       : Measurements{.warnings = warnings};
  run.missing_in_regions = in_regions.missing;
  return run;
}

}  // namespace tally

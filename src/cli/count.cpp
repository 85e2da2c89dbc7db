#include "collect/count/count.h"

#include "analysis/benchmarks.h"
#include "analysis/selection.h"
#include "base/messages.h"
#include "cli/commands.h"
#include "cli/engine_options.h"
#include "cli/recording.h"

namespace tally {
namespace {

[[noreturn]] void record_counts(Recording& recording, CountOptions& count) {
  recording.start(count.command);
  count.on_snapshot = [&](Collected& snapshot, const std::string& path) {
    recording.save_snapshot(std::move(snapshot), path);
  };
  Collected collected = count_program(count);
  const ExitStatus status = collected.status.value_or(ExitStatus{});
  Profile profile = recording.complete(std::move(collected));
  if (const std::string advice = advice_on_timed_harness(profile); !advice.empty()) {
    if (recording.quiet()) print_warning(advice);
    add_note(profile, advice);
  }
  recording.save(profile);
  exit_like(status);
}

}  // namespace

int run_count(const Arguments& arguments) {
  Options options("count",
                  "Count exactly how often each instruction, line, branch and call of an "
                  "unmodified program runs.");
  Recording recording("count", options);
  EngineOptions counting(options);
  CountOptions count;
  options.program(count.command);
  options.parse(arguments);
  counting.apply(count);
  record_counts(recording, count);
}

int run_sim(const Arguments& arguments) {
  Options options("sim",
                  "Count as 'tally count' does, and simulate the caches and the branch predictor.");
  Recording recording("sim", options);
  EngineOptions counting(options);
  SimulationOptions simulation(options);
  CountOptions count;
  options.program(count.command);
  options.parse(arguments);
  simulation.apply(count);
  counting.apply(count);
  record_counts(recording, count);
}

}  // namespace tally

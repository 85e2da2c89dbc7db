#include <chrono>
#include <csignal>

#include "analysis/selection.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/engine_options.h"
#include "cli/recording.h"
#include "cli/repeated_input.h"
#include "collect/count/count.h"
#include "collect/sample/sampler.h"
#include "profile/merge.h"
#include "views/header.h"

namespace tally {
namespace {

// Someone who stopped the first run does not want a second.
bool was_stopped(ExitStatus status) {
  const int signal = status.as_shell_reports() - 128;
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGKILL;
}

class ProfileCommand {
public:
  explicit ProfileCommand(const Arguments& arguments) {
    options_.value("-F,--frequency", sampling_.frequency, "HZ", "Samples a second (default 999)");
    options_.flag("--wall", sampling_.wall, "Also sample where threads wait");
    options_.program(sampling_.command);
    options_.parse(arguments);
    counting_.command = sampling_.command;
    simulation_.apply(counting_);
  }

  [[noreturn]] void run() {
    recording_.start(sampling_.command);
    announce("this runs the program twice; run 1 of 2 samples its time");
    RepeatedInput input;
    SampleResult first = sample(sampling_);
    label(first.profile, "sample", first.status, first.naming);
    if (was_stopped(first.status)) {
      add_note(first.profile, "the first run was stopped, so there was no second, and no counts");
      recording_.finish(first.profile, first.status);
    }

    announce("run 2 of 2 counts instructions, and simulates caches and branches");
    input.rewind();
    Profile joined;
    CountResult second;
    try {
      second = simulate();
      joined = join(first, second);
    } catch (const Error& error) {
      add_note(first.profile, "the second run failed, so there are no counts");
      recording_.save(first.profile, first.status);
      fail("{}; {} holds the samples alone", error.what(), recording_.path());
    }
    recording_.save(joined, std::nullopt);
    exit_like(first.status.succeeded() ? second.status : first.status);
  }

private:
  void announce(std::string_view message) const {
    if (!recording_.quiet()) print_message(message);
  }

  void label(Profile& profile, const char* collector, ExitStatus status,
             const Naming& naming) const {
    recording_.complete(profile, status, naming);
    profile.runs.begin()->collector = collector;
  }

  CountResult simulate() const {
    const auto start = std::chrono::system_clock::now();
    CountResult result = count_program(counting_);
    const std::chrono::nanoseconds wall_time = std::chrono::system_clock::now() - start;
    label(result.profile, "sim", result.status, result.naming);
    Run& run = *result.profile.runs.begin();
    run.start_time = std::chrono::nanoseconds(start.time_since_epoch()).count();
    run.wall_time = wall_time.count();
    return result;
  }

  static Profile join(const SampleResult& first, CountResult& second) {
    if (first.status.as_shell_reports() != second.status.as_shell_reports()) {
      add_note(second.profile,
               fmt::format("the first run {} but the second {}, so their figures may not match",
                           describe_ending(*first.profile.runs.begin()),
                           describe_ending(*second.profile.runs.begin())));
    }
    Merger merger;
    merger.add("the first run", first.profile);
    merger.add("the second run", std::move(second.profile));
    return merger.finish();
  }

  Options options_{"profile",
                   "Run the program twice, first as 'tally sample' and then as 'tally sim' does, "
                   "and join time, counts and misses in one profile."};
  Recording recording_{"profile", options_};
  SimulationOptions simulation_{options_};
  SampleOptions sampling_;
  CountOptions counting_;
};

}  // namespace

int run_profile(const Arguments& arguments) { ProfileCommand(arguments).run(); }

}  // namespace tally

#include <chrono>
#include <csignal>

#include "analysis/selection.h"
#include "base/messages.h"
#include "cli/commands.h"
#include "cli/engine_options.h"
#include "cli/recording.h"
#include "cli/repeated_input.h"
#include "collect/count/count.h"
#include "collect/sample/sampler.h"
#include "profile/merge.h"
#include "symbols/function_glob.h"
#include "views/header.h"

namespace tally {
namespace {

struct Finished {
  ExitStatus status;
  Profile profile;
};

class ProfileCommand {
public:
  explicit ProfileCommand(const Arguments& arguments) {
    options_.value("-F,--frequency", sampling_.frequency, "HZ", "Samples a second (default 999)");
    options_.flag("--wall", sampling_.wall, "Also sample where threads wait");
    options_.program(sampling_.command);
    options_.parse(arguments);
    counting_.command = sampling_.command;
    simulation_.apply(counting_);
    engine_.apply(counting_);
  }

  [[noreturn]] void run() {
    recording_.start(sampling_.command);
    announce("this runs the program twice; run 1 of 2 samples its time");
    RepeatedInput input;
    const Finished first = take_samples();
    if (first.status.was_interrupted() || first.status.signal == SIGKILL) {
      save_alone(first, "the first run was stopped, so there was no second, and no counts");
      exit_like(first.status);
    }

    announce("run 2 of 2 counts instructions, and simulates caches and branches");
    input.rewind();
    Profile joined;
    Finished second;
    try {
      second = simulate();
      joined = join(first, second);
    } catch (const Error& error) {
      save_alone(first, "the second run failed, so there are no counts");
      fail("{}; {} holds the samples alone", error.what(), recording_.path());
    }
    recording_.save(joined);
    exit_like(first.status.succeeded() ? second.status : first.status);
  }

private:
  void announce(std::string_view message) const {
    if (!recording_.quiet()) print_message(message);
  }

  Finished complete(Collected collected) const {
    return {collected.status.value_or(ExitStatus{}), recording_.complete(std::move(collected))};
  }

  Finished take_samples() const {
    Finished run = complete(sample(sampling_));
    const std::vector<std::string>& toggles = counting_.triggers.toggle;
    if (toggles.empty()) return run;
    // The time must be that of the code that is counted.
    keep_stacks(run.profile, functions_matching(run.profile, toggles), {});
    add_note(run.profile,
             "only the samples in and below the functions of --toggle-collect are kept");
    return run;
  }

  Finished simulate() const {
    const auto start = std::chrono::system_clock::now();
    Collected result = count_program(counting_);
    Run& run = *result.profile.runs.begin();
    run.collector = "sim";
    run.start_time = std::chrono::nanoseconds(start.time_since_epoch()).count();
    run.wall_time = std::chrono::nanoseconds(std::chrono::system_clock::now() - start).count();
    return complete(std::move(result));
  }

  void save_alone(Finished first, std::string why) const {
    add_note(first.profile, std::move(why));
    recording_.save(first.profile);
  }

  static Profile join(const Finished& first, Finished& second) {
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
  EngineOptions engine_{options_, false};  // a sampler hears no client requests
  SimulationOptions simulation_{options_};
  SampleOptions sampling_;
  CountOptions counting_;
};

}  // namespace

int run_profile(const Arguments& arguments) { ProfileCommand(arguments).run(); }

}  // namespace tally

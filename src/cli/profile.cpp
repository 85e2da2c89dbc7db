#include <algorithm>
#include <chrono>
#include <csignal>

#include "analysis/selection.h"
#include "base/messages.h"
#include "cli/commands.h"
#include "cli/engine_options.h"
#include "cli/recording.h"
#include "cli/repeated_input.h"
#include "collect/count/count.h"
#include "collect/machine_support.h"
#include "collect/sample/sampler.h"
#include "profile/merge.h"
#include "symbols/function_glob.h"
#include "views/header.h"

namespace tally {
namespace {

// The time must be that of the code that was counted. Only the joined stacks show all of it, since
// a function that ends by jumping to another is missing from the sampled ones.
void keep_toggled_samples(Profile& profile, const std::vector<std::string>& globs) {
  const std::vector<bool> toggles = functions_matching(profile, globs);
  std::vector<bool> is_inside;
  for (const StackNode& node : profile.stacks) {
    is_inside.push_back((node.caller && is_inside[node.caller.index]) ||
                        toggles[profile.locations[node.location].function.index]);
  }
  const auto is_left_out = [&](size_t row) {
    return !is_inside[profile.stack_costs.key(row).stack.index];
  };
  std::erase_if(profile.samples,
                [&](const TimedSample& sample) { return is_left_out(sample.stack_cost_row); });

  const auto clear = [&](std::span<uint64_t> values, bool sampled) {
    for (size_t event = 0; event < values.size(); ++event) {
      if ((profile.events[event].kind == Accuracy::sampled) == sampled) values[event] = 0;
    }
  };
  const CostTable<SelfCost> old = std::exchange(profile.self_costs, {});
  const auto add_self = [&](SelfCost key, std::span<const uint64_t> all, bool sampled) {
    std::vector<uint64_t> values(all.begin(), all.end());
    clear(values, !sampled);
    if (std::ranges::max(values) != 0) profile.self_costs.add(key, values);
  };
  for (size_t row = 0; row < old.size(); ++row) add_self(old.key(row), old.values(row), false);
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackCost& key = profile.stack_costs.key(row);
    if (is_left_out(row)) clear(profile.stack_costs.values(row), true);
    add_self({profile.stacks[key.stack].location, key.thread}, profile.stack_costs.values(row),
             true);
  }
  add_note(profile, "only the samples in and below the functions of --toggle-collect are kept");
}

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
    require_translator();
    recording_.start(sampling_.command);
    announce("this runs the program twice; run 1 of 2 samples its time");
    RepeatedInput input;
    const Finished first = complete(sample(sampling_));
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
      if (!counting_.triggers.toggle.empty())
        keep_toggled_samples(joined, counting_.triggers.toggle);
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

  Finished complete(Collected collected) {
    return {collected.status.value_or(ExitStatus{}), recording_.complete(std::move(collected))};
  }

  Finished simulate() {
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

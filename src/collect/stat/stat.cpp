#include "collect/stat/stat.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "collect/meter/regions.h"
#include "collect/stat/watch.h"

namespace tally {
namespace {

// Stops at a run that ends otherwise than the first. One that a signal ended is no fair sample.
std::vector<StatRun> watch_runs(const StatRequest& request, Collected& result) {
  std::vector<StatRun> runs;
  runs.push_back(watch_once(request));
  result.status = runs[0].status;
  while (runs.size() < request.runs && result.status->signal == 0 &&
         !result.status->was_interrupted()) {
    StatRun run = watch_once(request);
    result.status = run.status;
    if (run.status->was_interrupted()) {
      result.warnings.push_back(
          fmt::format("Run {} was interrupted, and is left out.", runs.size() + 1));
      break;
    }
    if (run.status->as_shell_reports() != runs[0].status->as_shell_reports()) {
      result.warnings.push_back(fmt::format(
          "Run {} ended with status {}, unlike the first. It is left out, and no more were made.",
          runs.size() + 1, run.status->as_shell_reports()));
      break;
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

uint64_t rounded_mean(uint64_t sum, uint64_t count) { return (sum + count / 2) / count; }

class StatTotals {
public:
  explicit StatTotals(Collected& result) : result_(result) {}

  void add(Event event, const std::vector<uint64_t>& by_run) {
    result_.profile.events.push_back(std::move(event));
    const uint64_t sum = std::accumulate(by_run.begin(), by_run.end(), uint64_t{0});
    means.push_back(rounded_mean(sum, by_run.size()));
    if (by_run.size() < 2) return;
    const auto runs = static_cast<double>(by_run.size());
    const double mean = static_cast<double>(sum) / runs;
    double squares = 0;
    for (const uint64_t value : by_run) squares += std::pow(static_cast<double>(value) - mean, 2);
    const double spread = sum == 0 ? 0 : std::sqrt(squares / (runs - 1)) / mean;
    spreads += fmt::format("{} {} ±{:.2f}%", spreads.empty() ? "" : ",",
                           result_.profile.events.back().name, 100 * spread);
  }

  void add(const EventRecipe& recipe, const std::vector<StatRun>& runs, size_t index) {
    EventCount all;
    std::vector<uint64_t> by_run;
    bool is_scaled_in_regions = false;
    for (const StatRun& run : runs) {
      all += run.counts[index];
      if (!run.counts[index].is_unknown()) by_run.push_back(run.counts[index].scaled());
      is_scaled_in_regions =
          is_scaled_in_regions || run.regions.scaled_events.contains(recipe.name);
    }
    if (by_run.empty()) {
      result_.warnings.push_back(
          fmt::format("Cannot count {}: it never had a turn on the hardware; {}.", recipe.spelling,
                      is_on_all_cores(recipe) ? "ask for fewer events"
                                              : "the cores that ran the program lack it"));
      return;
    }
    const bool is_estimated = all.is_scaled() || is_scaled_in_regions;
    add(profile_event(recipe, is_estimated ? Accuracy::estimated : Accuracy::exact), by_run);
    if (!all.is_scaled()) return;
    const double share = static_cast<double>(all.time_running) / double(all.time_enabled);
    notes.push_back(fmt::format("{} was counted for {:.1f}% of the time, and is scaled up.",
                                recipe.name, std::min(100 * share, 99.9)));
  }

  std::vector<uint64_t> means;
  std::string spreads;
  std::vector<std::string> notes;

private:
  Collected& result_;
};

void add_warnings_once(std::vector<std::string>& to, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (std::ranges::count(to, warning) == 0) to.push_back(warning);
  }
}

// The threads of one run are not those of another, so a mean has none.
void add_mean_regions(ProfileBuilder& builder, const std::vector<StatRun>& runs,
                      std::vector<std::string>& warnings) {
  Profile& profile = builder.profile();
  for (const StatRun& run : runs) {
    const std::vector<ThreadId> threads = runs.size() == 1
                                              ? add_measured_threads(profile, run.regions)
                                              : std::vector<ThreadId>(run.regions.threads.size());
    add_warnings_once(warnings, run.regions.warnings);
    add_warnings_once(warnings, add_regions(builder, run.regions, threads));
  }
  for (size_t row = 0; row < profile.region_costs.size(); ++row) {
    uint64_t& entries = profile.region_costs.key(row).entries;
    entries = rounded_mean(entries, runs.size());
    for (uint64_t& cost : profile.region_costs.values(row)) cost = rounded_mean(cost, runs.size());
  }
  if (profile.regions.empty()) return;
  for (const auto& [recipe, reason] : runs[0].missing_in_regions) {
    warnings.push_back(fmt::format("The regions lack {}: {}.", recipe.name, reason));
  }
}

}  // namespace

Collected collect_stat(const StatRequest& request) {
  Collected result;
  const std::vector<StatRun> runs = watch_runs(request, result);

  StatTotals totals(result);
  const std::vector<EventRecipe> events = request.events.events();
  for (size_t index = 0; index < events.size(); ++index) totals.add(events[index], runs, index);
  std::vector<uint64_t> wall_times;
  wall_times.reserve(runs.size());
  for (const StatRun& run : runs) wall_times.push_back(run.wall_time.count());
  totals.add(wall_time_event(), wall_times);
  if (runs.size() > 1) {
    totals.notes.insert(
        totals.notes.begin(),
        fmt::format("Means of {} runs. Standard deviation:{}.", runs.size(), totals.spreads));
  }

  ProfileBuilder builder(result.profile);
  const FunctionId whole = builder.function({.name = "[whole program]"});
  builder.add(SelfCost{builder.location({.function = whole})}, totals.means);
  add_mean_regions(builder, runs, result.warnings);
  result.profile.runs.add({.wall_time = totals.means.back(), .notes = std::move(totals.notes)});
  return result;
}

}  // namespace tally

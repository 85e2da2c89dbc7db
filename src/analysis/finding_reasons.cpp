// Why a place is costly, as far as the profile's events can tell.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analysis/events.h"
#include "analysis/findings.h"
#include "analysis/function_statistics.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/latencies.h"
#include "profile/markers.h"
#include "profile/numbers.h"

namespace tally {
namespace {

struct MissRate {
  const char* label;
  std::array<std::string_view, 2> misses;
  std::array<std::string_view, 2> tries;
  std::string_view meaning;
  uint64_t Latencies::*cycles;
};

constexpr MissRate miss_rates[] = {{"memory",
                                    {"ll_read_misses", "ll_write_misses"},
                                    {"data_reads", "data_writes"},
                                    "accesses miss the last-level cache",
                                    &Latencies::last_level_miss},
                                   {"cache",
                                    {"d1_read_misses", "d1_write_misses"},
                                    {"data_reads", "data_writes"},
                                    "accesses miss the first-level cache",
                                    &Latencies::first_level_miss},
                                   {"branches",
                                    {"conditional_mispredictions", "indirect_mispredictions"},
                                    {"conditional_branches", "indirect_branches"},
                                    "branches are mispredicted",
                                    &Latencies::misprediction},
                                   {"code size",
                                    {"i1_misses"},
                                    {"instructions"},
                                    "instructions miss the instruction cache",
                                    &Latencies::first_level_miss}};

std::vector<size_t> events_named(const Profile& profile, std::array<std::string_view, 2> names) {
  std::vector<size_t> events;
  for (const std::string_view name : names) {
    if (const auto event = profile.find_event(name)) events.push_back(*event);
  }
  return events;
}

// "12 times, 5.76 ms each".
std::string describe_calls(uint64_t calls, std::optional<uint64_t> cost, const Event& event) {
  if (calls == 1) return "once";
  if (!cost) return with_commas(calls) + " times";
  const double each = share_of(*cost, calls);
  return fmt::format(
      "{} times, {} each", with_commas(calls),
      event.unit == "nanoseconds" ? format_duration(each) : format_rate(each) + " " + event.name);
}

}  // namespace

// web/src/model/findings.ts words this reason, and that of samples, in the same way.
void Findings::explain_library(Finding& finding, size_t event) {
  const uint64_t charged = finding.cost - own_costs_[finding.function.index][event];
  if (charged <= finding.cost / 10) return;
  const std::vector<double> work = system_.workers_for(finding.function, event);
  const auto most = std::ranges::max_element(work);
  if (*most * 10 <= static_cast<double>(finding.cost)) return;
  const Function& worker = profile_.functions[{static_cast<uint32_t>(most - work.begin())}];
  const uint64_t total = costs_.totals[event];
  const uint64_t worked =
      *most < static_cast<double>(charged) ? static_cast<uint64_t>(std::round(*most)) : charged;
  const std::string in_all = format_share(charged, total);
  const std::string in_worker = format_share(worked, total);
  const bool is_kernel =
      worker.name == kernel_marker || path_of(profile_, worker.module) == kernel_marker;
  finding.reasons.push_back(
      {is_kernel ? "kernel" : "library",
       in_all == in_worker
           ? fmt::format("{} in {}, on its behalf", in_worker, worker.name)
           : fmt::format("{} in system code, {} in {}", in_all, in_worker, worker.name)});
}

void Findings::explain_calls(Finding& finding, size_t event) {
  if (!profile_.has_call_counts) return;
  const uint32_t function = finding.function.index;
  const Event& about = profile_.events[event];
  if (costs_.calls[function] > 1) {
    std::optional<uint64_t> cost;
    if (costs_.has_inclusive(event)) cost = costs_.inclusive[function][event];
    finding.reasons.push_back(
        {"", "Called " + describe_calls(costs_.calls[function], cost, about)});
  }

  std::map<FunctionId, uint64_t> entries;
  for (const SystemCosts::Charge& charge : handover(event).charges) {
    if (function_at(profile_, charge.site) == finding.function)
      entries[charge.entry] += charge.cost;
  }
  const auto most = std::ranges::max_element(entries, {}, [](auto& entry) { return entry.second; });
  if (most == entries.end() || most->second <= own_costs_[function][event]) return;
  uint64_t calls = 0;
  for (const Arc& arc : profile_.arcs.keys()) {
    if (function_at(profile_, arc.site) == finding.function &&
        function_at(profile_, arc.callee) == most->first) {
      calls += arc.calls;
    }
  }
  if (calls == 0) return;
  finding.reasons.push_back({"", fmt::format("Calls {} {}", profile_.functions[most->first].name,
                                             describe_calls(calls, most->second, about))});
}

void Findings::explain_misses(Finding& finding) {
  constexpr double least_cycles_per_instruction = 0.2;
  Latencies latencies;
  for (const Run& run : profile_.runs) latencies.load(run.settings);
  for (const MissRate& rate : miss_rates) {
    const std::vector<size_t> events = events_named(profile_, rate.misses);
    const uint64_t misses = cost_of(finding.function, events);
    if (misses == 0) continue;
    const uint64_t tries = cost_of(finding.function, events_named(profile_, rate.tries));
    const uint64_t done = cost_of(finding.function, events_named(profile_, {"instructions"}));
    const double penalty = share_of(misses, done) * static_cast<double>(latencies.*rate.cycles);
    if (tries < misses || penalty < least_cycles_per_instruction) continue;
    std::string text = fmt::format("{} of {} ({})", format_share(misses, tries), rate.meaning,
                                   name_of(profile_.events[events[0]].kind));
    const std::vector<Finding::Line> lines = lines_of(finding.function, events);
    if (!lines.empty() && !finding.lines.empty() &&
        (lines[0].file != finding.lines[0].file || lines[0].line != finding.lines[0].line)) {
      text += fmt::format(", chiefly at {}:{}", base_name(path_of(profile_, lines[0].file)),
                          lines[0].line);
    }
    finding.reasons.push_back({rate.label, std::move(text)});
  }
}

void Findings::explain_speed(Finding& finding) {
  constexpr double least_samples = 9.5;  // with fewer, a rate would be mostly noise
  const std::optional<size_t> time = time_event(profile_);
  const std::optional<size_t> instructions = profile_.find_event("instructions");
  if (!time || !instructions) return;
  const uint64_t spent = cost_of(finding.function, {*time});
  const double rate = share_of(cost_of(finding.function, {*instructions}), spent);
  const auto samples = static_cast<double>(sample_count(profile_, *time));
  if (rate == 0 || (samples > 0 && samples * share_of(spent, costs_.totals[*time]) < least_samples))
    return;
  const bool has_help = spent > costs_.self[finding.function.index][*time];
  finding.reasons.push_back(
      {rate < 1 ? "stalls" : "",
       fmt::format("{:.2f} instructions per nanosecond, {}", rate,
                   has_help ? "with the system code that it calls" : "in the whole function")});
}

void Findings::explain_spread(Finding& finding, size_t event) const {
  if (const RankSpread* spread = RankBalance(profile_, event, false).of(finding.function)) {
    const double ratio = share_of(spread->maximum, spread->sum) * spread->ranks;
    if (ratio > 1.1) {
      finding.reasons.push_back(
          {"imbalance",
           fmt::format("Rank {} spends {:.1f} times the mean here", spread->lagging_rank, ratio)});
    }
  }
  if (profile_.events[event].kind != Accuracy::sampled) return;
  const uint64_t all = sample_count(profile_, event);
  if (all == 0) return;
  const auto samples = static_cast<uint64_t>(
      std::round(static_cast<long double>(all) * share_of(finding.cost, costs_.totals[event])));
  finding.reasons.push_back(
      {samples < 20 ? "few samples" : "",
       fmt::format("About {} of {}", with_commas(samples), counted(all, "sample"))});
}

}  // namespace tally

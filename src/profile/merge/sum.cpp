#include "profile/merge/sum.h"

#include <algorithm>

#include "base/error.h"
#include "profile/fractions.h"
#include "profile/merge.h"

namespace tally {
namespace {

constexpr size_t most_runs_with_threads = 64;

bool is_same_measure(const Event& a, const Event& b) {
  return a.name == b.name && a.unit == b.unit && a.kind == b.kind;
}

std::string setting_of(const Run& run, const std::string& name) {
  const auto found = run.settings.find(name);
  return found == run.settings.end() ? "unset" : found->second;
}

std::optional<std::string> first_different_setting(const Run& run, const Run& earlier) {
  for (const Run* either : {&run, &earlier}) {
    for (const auto& [name, value] : either->settings) {
      if (setting_of(run, name) == setting_of(earlier, name)) continue;
      return fmt::format("it was recorded with {} {}, not {}", name, setting_of(run, name),
                         setting_of(earlier, name));
    }
  }
  return std::nullopt;
}

template <typename Key>
bool has_costs(const CostTable<Key>& table, size_t event) {
  for (size_t row = 0; row < table.size(); ++row) {
    if (table.values(row)[event] != 0) return true;
  }
  return false;
}

// Slurm calls every plain job rank 0, so one rank alone means nothing.
bool has_other_ranks(const Profile& a, const Profile& b) {
  const auto ranked = [](const Profile& p) { return !p.rank_spreads.empty() || sole_rank(p); };
  return ranked(a) && ranked(b) && (!sole_rank(a) || sole_rank(a) != sole_rank(b));
}

// Each event's column in `wider`, which has them all, perhaps in another order.
std::vector<std::optional<size_t>> columns_in(const Profile& wider, const Profile& profile) {
  std::vector<std::optional<size_t>> columns;
  for (const Event& event : profile.events) {
    const size_t own = columns.size();
    columns.push_back(wider.events[own].name == event.name ? own : wider.find_event(event.name));
  }
  return columns;
}

}  // namespace

bool ProfileSum::has_events_of(const Profile& profile) const {
  return std::ranges::is_permutation(profile_.events, profile.events, is_same_measure);
}

std::optional<std::string> ProfileSum::different_data(const Profile& profile) const {
  const auto columns = columns_in(profile_, profile);
  for (size_t event = 0; event < columns.size(); ++event) {
    const size_t column = columns[event].value_or(event);
    if (has_costs(profile.stack_costs, event) != has_costs(profile_.stack_costs, column) &&
        has_costs(profile.self_costs, event) && has_costs(profile_.self_costs, column)) {
      return fmt::format("only one of them has whole stacks for {}", profile.events[event].name);
    }
  }
  if (profile.has_call_counts != profile_.has_call_counts) return "only one of them counts calls";
  return std::nullopt;
}

std::optional<std::string> ProfileSum::different_setting(const Profile& profile) const {
  for (const Run& run : profile.runs) {
    const auto earlier = std::ranges::find(profile_.runs, run.collector, &Run::collector);
    if (earlier == profile_.runs.end()) continue;
    if (auto reason = first_different_setting(run, *earlier)) return reason;
  }
  return std::nullopt;
}

void ProfileSum::match_fractions(const std::string& name, Profile& profile) {
  tally::match_fractions(name, profile, profile_);
  if (tally::match_fractions(name_, profile_, profile)) limit_.reset();
}

void ProfileSum::add(const std::string& name, const Profile& profile) {
  if (!limit_) limit_.emplace().add(name_, profile_);
  limit_->add(name, profile);
  const bool drops_threads = keeps_threads_ && profile.benchmarks.empty() &&
                             (has_other_ranks(profile_, profile) ||
                              profile_.runs.size() + profile.runs.size() > most_runs_with_threads);
  if (drops_threads) keeps_threads_ = false;
  if (drops_threads || !appender_) start_again();
  append(profile);
}

// Makes what there is so far the first input of a new sum.
void ProfileSum::start_again() {
  const Profile so_far = std::exchange(profile_, {});
  profile_.events = so_far.events;
  appender_ = std::make_unique<Appender>(profile_);
  spreads_ = {};
  append(so_far);
}

void ProfileSum::append(const Profile& profile) {
  const AppendedParts parts{.columns = columns_in(profile_, profile), .threads = keeps_threads_};
  for (size_t event = 0; event < profile.events.size(); ++event) {
    profile_.events[parts.columns[event].value_or(event)].inclusive_is_estimated |=
        profile.events[event].inclusive_is_estimated;
  }
  lost_threads_ |= !keeps_threads_ && !(profile.threads.empty() && profile.samples.empty());
  spreads_.add(profile, appender_->append(profile, parts), parts);
}

Profile ProfileSum::finish() {
  if (appender_) profile_.rank_spreads = spreads_.rows();
  if (sole_rank(profile_)) profile_.rank_spreads.clear();
  if (lost_threads_ && !profile_.runs.empty()) {
    profile_.runs.begin()->notes.emplace_back(
        "Ranks or many runs were summed, so threads and sample times are only in the inputs.");
  }
  return std::move(profile_);
}

}  // namespace tally

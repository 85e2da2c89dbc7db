#include <fmt/core.h>

#include <set>

#include "analysis/diff.h"

namespace tally {
namespace {

// Each setting's values over all runs.
std::map<std::string, std::set<std::string>> settings_of(const Profile& profile) {
  std::map<std::string, std::set<std::string>> settings;
  for (const Run& run : profile.runs) {
    for (const auto& [name, value] : run.settings) settings[name].insert(value);
  }
  return settings;
}

std::string setting_text(const std::set<std::string>& values) {
  std::string text;
  for (const std::string& value : values) text += (text.empty() ? "'" : " and '") + value + "'";
  return values.empty() ? "not set" : text;
}

std::string different_setting(const Profile& before, const Profile& after) {
  auto old_settings = settings_of(before);
  auto new_settings = settings_of(after);
  for (const auto& [name, values] : new_settings) old_settings.try_emplace(name);
  for (const auto& [name, values] : old_settings) {
    if (values == new_settings[name]) continue;
    return fmt::format("the setting '{}' is {} in the old one and {} in the new one", name,
                       setting_text(values), setting_text(new_settings[name]));
  }
  return {};
}

int ending_signal(const Profile& profile) {
  for (const Run& run : profile.runs) {
    if (run.exit_signal) return *run.exit_signal;
  }
  return 0;
}

std::string different_recording(const Profile& before, const Profile& after) {
  if (std::string reason = different_setting(before, after); !reason.empty()) return reason;
  if (ending_signal(before) != ending_signal(after)) {
    const bool is_new = ending_signal(after) != 0;
    return fmt::format("the {} run was cut short by signal {}", is_new ? "new" : "old",
                       ending_signal(is_new ? after : before));
  }
  const auto timed_runs = [](const Profile& profile) {
    return std::ranges::count_if(profile.runs, [](const Run& run) { return run.start_time != 0; });
  };
  if (timed_runs(before) == timed_runs(after) || timed_runs(before) * timed_runs(after) == 0)
    return {};
  return fmt::format("the old one sums {} runs and the new one {}", timed_runs(before),
                     timed_runs(after));
}

}  // namespace

std::string why_not_comparable(const Profile& before, const Profile& after,
                               const std::string& event, bool force) {
  const std::optional<size_t> old_index = before.find_event(event);
  const std::optional<size_t> new_index = after.find_event(event);
  if (!old_index || !new_index) {
    std::string names;
    for (const Event& other : old_index ? after.events : before.events)
      names += (names.empty() ? "" : ", ") + other.name;
    return fmt::format("the {} one has no event '{}', only {}", old_index ? "new" : "old", event,
                       names);
  }
  const Event& old_event = before.events[*old_index];
  const Event& new_event = after.events[*new_index];
  if (old_event.unit != new_event.unit) {
    return fmt::format("{} is in {} in the old one and in {} in the new one", event, old_event.unit,
                       new_event.unit);
  }
  if (force) return {};
  // A filter may have had to estimate in only one of them.
  const std::string reason =
      old_event.kind != new_event.kind &&
              std::max(old_event.kind, new_event.kind) != Accuracy::estimated
          ? fmt::format("{} is {} in the old one and {} in the new one", event,
                        name_of(old_event.kind), name_of(new_event.kind))
          : different_recording(before, after);
  return reason.empty() ? reason : reason + " (--force compares them anyway)";
}

}  // namespace tally

#include "analysis/events.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "analysis/heap_sites.h"
#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

struct ValgrindName {
  std::string_view ours;
  std::string_view theirs;
};

constexpr ValgrindName valgrind_names[] = {
    {"instructions", "Ir"},
    {"data_reads", "Dr"},
    {"data_writes", "Dw"},
    {"i1_misses", "I1mr"},
    {"d1_read_misses", "D1mr"},
    {"d1_write_misses", "D1mw"},
    {"ll_instruction_misses", "ILmr"},
    {"ll_read_misses", "DLmr"},
    {"ll_write_misses", "DLmw"},
    {"conditional_branches", "Bc"},
    {"conditional_mispredictions", "Bcm"},
    {"indirect_branches", "Bi"},
    {"indirect_mispredictions", "Bim"},
};

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  });
}

std::vector<size_t> all_events(const Profile& profile) {
  std::vector<size_t> events(profile.events.size());
  std::iota(events.begin(), events.end(), 0);
  return events;
}

std::vector<size_t> readable_few(const Profile& profile) {
  constexpr size_t most = 6;
  constexpr std::string_view telling[] = {"instructions", "d1_read_misses", "ll_read_misses",
                                          "conditional_mispredictions"};
  std::vector<size_t> events = all_events(profile);
  if (has_only_totals(profile)) return events;
  const std::optional<size_t> time = time_event(profile);
  if (sampled_time_beside_counts(profile))
    std::rotate(events.begin(), events.begin() + *time, events.begin() + *time + 1);
  if (const auto live = profile.find_event(heap_event::leaked_bytes);
      live && shows_live_bytes(profile))
    std::rotate(events.begin(), events.begin() + *live, events.begin() + *live + 1);
  std::erase_if(events, [&, first = events.empty() ? 0 : events[0]](size_t event) {
    const std::string& name = profile.events[event].name;
    if (event == first || std::ranges::find(telling, name) != std::end(telling)) return false;
    if (name.ends_with("_sharing") && profile.line_transfers.empty()) return true;
    return to_valgrind_name(name) != name ||
           (time && (name == "samples" || name == "cpu_time_samples"));
  });
  events.resize(std::min(events.size(), most));
  return events;
}

}  // namespace

size_t event_named(const Profile& profile, std::string_view name) {
  if (const auto event = profile.find_event(name)) return *event;
  std::string known;
  for (size_t event = 0; event < profile.events.size(); ++event) {
    const std::string& ours = profile.events[event].name;
    if (equal_ignoring_case(ours, name) || equal_ignoring_case(to_valgrind_name(ours), name)) {
      return event;
    }
    known += (known.empty() ? "" : ", ") + ours;
  }
  fail("{}: no such event in this profile; it has {}", name, known.empty() ? "none" : known);
}

std::vector<size_t> choose_events(const Profile& profile, const std::vector<std::string>& words) {
  std::vector<size_t> events;
  for (const std::string& word : words) {
    for (const std::string_view name : split(word, ',')) {
      for (const size_t event :
           name == "all" ? all_events(profile) : std::vector{event_named(profile, trim(name))}) {
        if (std::ranges::find(events, event) == events.end()) events.push_back(event);
      }
    }
  }
  return words.empty() ? readable_few(profile) : events;
}

std::string_view to_valgrind_name(std::string_view name) {
  const auto* known = std::ranges::find(valgrind_names, name, &ValgrindName::ours);
  return known != std::end(valgrind_names) ? known->theirs : name;
}

std::string_view from_valgrind_name(std::string_view name) {
  const auto* known = std::ranges::find(valgrind_names, name, &ValgrindName::theirs);
  return known != std::end(valgrind_names) ? known->ours : name;
}

bool has_only_totals(const Profile& profile) {
  const auto is_stat = [](const Run& run) { return run.collector == "stat"; };
  return !profile.runs.empty() && std::all_of(profile.runs.begin(), profile.runs.end(), is_stat);
}

uint64_t sample_count(const Profile& profile) {
  if (const auto event = profile.find_event("samples")) return profile.totals()[*event];
  return profile.samples.size();
}

uint64_t sample_count(const Profile& profile, size_t event) {
  if (event < profile.events.size()) {
    const std::string& name = profile.events[event].name;
    const auto own = profile.find_event(name.ends_with("_samples") ? name : name + "_samples");
    if (own) return profile.totals()[*own];
  }
  const auto samples = profile.find_event("samples");
  uint64_t count = 0;
  for (size_t row = 0; samples && row < profile.stack_costs.size(); ++row) {
    const auto values = profile.stack_costs.values(row);
    if (event < values.size() && values[event] != 0) count += values[*samples];
  }
  return count != 0 ? count : sample_count(profile);
}

// Wilson's interval, which unlike the normal one does not shrink to nothing at 0% and 100%.
double sampling_error(double share, uint64_t samples) {
  constexpr double z = 1.96;
  const auto n = static_cast<double>(samples);
  return z * std::sqrt(std::max(0.0, n * share * (1 - share)) + z * z / 4) / (n + z * z);
}

bool counts_lines(const Event& event) { return event.name == "line_executions"; }

std::optional<size_t> time_event(const Profile& profile) {
  for (size_t event = 0; event < profile.events.size(); ++event) {
    if (profile.events[event].unit == "nanoseconds") return event;
  }
  return std::nullopt;
}

std::optional<size_t> sampled_time_beside_counts(const Profile& profile) {
  const std::optional<size_t> time = time_event(profile);
  const bool is_joined = time && profile.events[*time].kind == Accuracy::sampled &&
                         profile.find_event("instructions").has_value();
  return is_joined ? time : std::nullopt;
}

}  // namespace tally

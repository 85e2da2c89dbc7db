#include "collect/perf/event_choice.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/perf_event.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

void append_listed(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

// Long enough for a turn beside another profiler.
constexpr std::chrono::milliseconds patience_for_turn{12};

bool is_absence(int error) { return error == ENOENT || error == EINVAL || error == EOPNOTSUPP; }

// 0 if some kind of core counts it. It notes those that lack it.
int try_event(EventRecipe& recipe) {
  int result = ENOENT;
  for (const KernelGroup& group : kernel_groups_of({&recipe, 1})) {
    const int error = try_group(group, patience_for_turn);
    if (error == 0) {
      if (group.helpers < group.codes.size()) result = 0;
    } else if (group.cores != nullptr && is_absence(error) && !recipe.names_its_cores) {
      recipe.lacking_cores.push_back(group.cores->type);
    } else {
      return error;
    }
  }
  return result;
}

// Why the event cannot be counted, if so. It may give up the event's kernel mode.
std::optional<std::string> obstacle_to(EventRecipe& recipe, bool& leaves_out_kernel) {
  if (recipe.terms.empty()) return explain_perf_refusal(ENOENT);
  int error = try_event(recipe);
  const bool needs_kernel = recipe.mode_is_chosen || recipe.happens_only_in_kernel();
  if ((error == EACCES || error == EPERM) && !needs_kernel) {
    for (EventTerm& term : recipe.terms) term.code.exclude_kernel = true;
    const int second_error = try_event(recipe);
    if (second_error != EINVAL) error = second_error;
    leaves_out_kernel = leaves_out_kernel || error == 0;
  }
  if (error == 0) return std::nullopt;
  if (error == never_runs)
    return "it gets no turn on the hardware, because " + explain_starvation();
  return explain_perf_refusal(error == EINVAL ? ENOENT : error);
}

void note_cores_of(const EventRecipe& recipe, std::vector<std::string>& notes) {
  if (is_on_all_cores(recipe)) return;
  std::string names;
  for (const KernelGroup& group : kernel_groups_of({&recipe, 1}))
    append_listed(names, group.cores->name);
  notes.push_back(fmt::format("Only the cores of {} count {}; for time on others it is estimated.",
                              names, recipe.spelling));
}

// They share one counter, so all go into the group of the first, with `slots` at its head.
void gather_top_down(std::vector<EventGroup>& groups) {
  const auto has_top_down = [](const EventGroup& group) {
    return std::ranges::any_of(group, is_top_down);
  };
  const auto home = std::ranges::find_if(groups, has_top_down);
  if (home == groups.end()) return;
  const auto belongs = [](const EventRecipe& event) {
    return is_top_down(event) || is_slots(event);
  };
  for (EventGroup& group : groups) {
    if (&group == &*home) continue;
    std::ranges::copy_if(group, std::back_inserter(*home), belongs);
    std::erase_if(group, belongs);
  }
  const auto slots = std::ranges::find_if(*home, is_slots);
  if (slots != home->end()) std::rotate(home->begin(), slots, slots + 1);
}

// Keeps together as many as can run together.
void add_in_groups(const EventGroup& events, EventChoice& choice) {
  std::vector<EventGroup> parts;
  for (const EventRecipe& recipe : events) {
    std::optional<std::string> obstacle;
    const auto home = std::ranges::find_if(parts, [&](EventGroup part) {
      if (!can_share_group(part[0], recipe)) return false;
      part.push_back(recipe);
      obstacle = obstacle_to_group(part);
      return !obstacle;
    });
    (home != parts.end() ? *home : parts.emplace_back()).push_back(recipe);
    if (!obstacle) continue;
    choice.notes.push_back(
        fmt::format("{} is counted apart from its group: {}.", recipe.spelling, *obstacle));
  }
  choice.groups.insert(choice.groups.end(), parts.begin(), parts.end());
}

}  // namespace

std::string explain_starvation() {
  if (trim(read_kernel_file("/proc/sys/kernel/nmi_watchdog").value_or("")) == "1") {
    return "the NMI watchdog holds a counter ('sysctl kernel.nmi_watchdog=0' frees it)";
  }
  return "another profiler or the hypervisor holds counters";
}

std::optional<std::string> obstacle_to_group(std::span<const EventRecipe> events) {
  for (const KernelGroup& group : kernel_groups_of(events)) {
    const int error = try_group(group, patience_for_turn);
    if (error == never_runs) return explain_starvation();
    if (error != 0) return "there is no counter left beside the other events";
  }
  return std::nullopt;
}

EventChoice choose_countable(const std::vector<EventGroup>& wanted) {
  EventChoice choice;
  std::vector<EventGroup> countable;
  for (const EventGroup& group : wanted) {
    countable.emplace_back();
    for (EventRecipe recipe : group) {
      if (auto reason = obstacle_to(recipe, choice.leaves_out_kernel)) {
        choice.missing.push_back({std::move(recipe), std::move(*reason)});
      } else {
        note_cores_of(recipe, choice.notes);
        countable.back().push_back(std::move(recipe));
      }
    }
  }
  gather_top_down(countable);
  for (const EventGroup& group : countable) add_in_groups(group, choice);
  return choice;
}

std::vector<EventRecipe> EventChoice::events() const {
  std::vector<EventRecipe> all;
  for (const EventGroup& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::vector<std::string> EventChoice::explain_missing(const std::string& command_line) const {
  std::map<std::string, std::string> names_by_reason;
  std::vector<std::string_view> simulated;
  std::string simulated_list;
  for (const auto& [recipe, reason] : missing) {
    append_listed(names_by_reason[reason], recipe.spelling);
    for (const std::string_view name : split(recipe.simulated_as, ',')) {
      if (name.empty() || std::ranges::count(simulated, trim(name)) != 0) continue;
      append_listed(simulated_list, simulated.emplace_back(trim(name)));
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(names_by_reason.size() + 1);
  for (const auto& [reason, names] : names_by_reason) {
    sentences.push_back(fmt::format("Cannot count {}: {}.", names, reason));
  }
  if (!simulated.empty()) {
    sentences.push_back(
        fmt::format("Without counters, 'tally sim -- {}' gives {}.", command_line, simulated_list));
  }
  return sentences;
}

void EventChoice::note_counting_mode(Run& run) const {
  run.notes.insert(run.notes.end(), notes.begin(), notes.end());
  if (!leaves_out_kernel) return;
  run.settings["counted_modes"] = "user";
  run.notes.emplace_back(
      "Counts leave out what happened in the kernel, which needs kernel.perf_event_paranoid=1 or "
      "root; clocks include it.");
}

}  // namespace tally

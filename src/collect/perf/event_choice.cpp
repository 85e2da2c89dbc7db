#include "collect/perf/event_choice.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/perf_event.h"

namespace tally {
namespace {

void append_listed(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

// Why the event cannot be counted, if so. It may give up the event's kernel mode.
std::optional<std::string> obstacle_to(EventRecipe& recipe, bool& leaves_out_kernel) {
  if (recipe.terms.empty()) return explain_perf_refusal(ENOENT);
  int error = try_counters(counters_of({&recipe, 1}));
  const bool needs_kernel = recipe.mode_is_chosen || recipe.happens_only_in_kernel();
  if ((error == EACCES || error == EPERM) && !needs_kernel) {
    for (EventTerm& term : recipe.terms) term.code.exclude_kernel = true;
    const int second_error = try_counters(counters_of({&recipe, 1}));
    if (second_error != EINVAL) error = second_error;
    leaves_out_kernel = leaves_out_kernel || error == 0;
  }
  if (error == 0) return std::nullopt;
  return explain_perf_refusal(error == EINVAL ? ENOENT : error);
}

}  // namespace

std::vector<CounterCode> counters_of(std::span<const EventRecipe> events) {
  std::vector<CounterCode> codes;
  for (const EventRecipe& recipe : events) {
    for (const EventTerm& term : recipe.terms) codes.push_back(term.code);
  }
  return codes;
}

int try_counters(std::span<const CounterCode> codes) {
  std::vector<PerfEvent> opened;
  for (const CounterCode& code : codes) {
    perf_event_attr attributes{};
    code.apply_to(attributes);
    attributes.disabled = opened.empty();
    auto event = PerfEvent::open(attributes, {}, opened.empty() ? nullptr : opened.data());
    if (!event) return errno;
    opened.push_back(std::move(*event));
  }
  return 0;
}

EventChoice choose_countable(const std::vector<EventGroup>& wanted) {
  EventChoice choice;
  for (const EventGroup& group : wanted) {
    EventGroup countable;
    for (EventRecipe recipe : group) {
      if (auto reason = obstacle_to(recipe, choice.leaves_out_kernel)) {
        choice.missing.push_back({std::move(recipe), std::move(*reason)});
      } else {
        countable.push_back(std::move(recipe));
      }
    }
    if (countable.size() > 1 && try_counters(counters_of(countable)) != 0) {
      for (EventRecipe& recipe : countable) choice.groups.push_back({std::move(recipe)});
    } else if (!countable.empty()) {
      choice.groups.push_back(std::move(countable));
    }
  }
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
  if (!leaves_out_kernel) return;
  run.settings["counted_modes"] = "user";
  run.notes.emplace_back(
      "Counts leave out what happened in the kernel, which needs kernel.perf_event_paranoid=1 or "
      "root; clocks include it.");
}

}  // namespace tally

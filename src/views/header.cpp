#include "views/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "analysis/derived_figures.h"
#include "analysis/events.h"
#include "analysis/lookup.h"
#include "analysis/nameless_code.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"

namespace tally {
namespace {

std::string render_totals(const Profile& profile, const std::vector<size_t>& events,
                          const Terminal& terminal) {
  const std::vector<uint64_t> totals = profile.totals();
  std::vector<std::string> figures(totals.size());
  if (has_only_totals(profile)) figures = derived_figures(profile.events, totals);
  TextTable table({{""}, {"", true}, {"", true, 0, Cut::end}, {"", true, 0, Cut::end}});
  for (const size_t index : events) {
    const Event& event = profile.events[index];
    std::string accuracy = describe_accuracy(event);
    if (event.kind == Accuracy::sampled && event.name != "samples") {
      const uint64_t samples = sample_count(profile, index);
      accuracy += samples > 0 ? fmt::format(" ({})", counted(samples, "sample")) : "";
    }
    table.add_row({{format_cost(totals[index], event), Ink::bold},
                   {event.name},
                   {accuracy},
                   {figures[index]}});
  }
  return table.render(terminal);
}

// The first run that did not end well stands for all.
std::string render_failure(const Profile& profile, const Terminal& terminal) {
  if (!profile.benchmarks.empty()) return {};  // each has its own row
  for (const Run& run : profile.runs) {
    if (run.exit_signal.value_or(0) == 0 && run.exit_code.value_or(0) == 0) continue;
    const std::string who = run.rank ? fmt::format("Rank {}", *run.rank) : "The program";
    return terminal.paragraph(fmt::format("{} {}.", who, describe_ending(run)), Ink::hot);
  }
  return {};
}

}  // namespace

std::string describe_runs(const Profile& profile) {
  if (profile.runs.empty()) return "profile";
  std::vector<std::string_view> collectors;
  std::set<uint32_t> ranks;
  for (const Run& run : profile.runs) {
    if (std::ranges::count(collectors, run.collector) == 0) collectors.emplace_back(run.collector);
    if (run.rank) ranks.insert(*run.rank);
  }
  std::string text;
  for (const std::string_view name : collectors) text.append(text.empty() ? "" : " + ") += name;
  text += " profile";

  const Run& first = *profile.runs.begin();
  if (!first.command.empty()) {
    text += " of " + cut_to_width(printable(command_line(first.command)), 160, Cut::middle);
  }
  std::string facts;
  const auto add = [&](const std::string& fact) { facts += (facts.empty() ? "" : ", ") + fact; };
  const size_t runs = profile.runs.size();
  if (runs == 1 && first.wall_time > 0) add(format_duration(static_cast<double>(first.wall_time)));
  if (ranks.size() == 1) add(fmt::format("rank {}", *ranks.begin()));
  if (ranks.size() > 1) add(counted(ranks.size(), "rank"));
  if (runs > std::max(ranks.size(), collectors.size())) add(counted(runs, "run"));
  if (!profile.benchmarks.empty())
    return fmt::format("{} ({}{})", text, facts.empty() ? "" : facts + ", ",
                       counted(profile.benchmarks.size(), "benchmark"));
  // Joined runs are the same threads, seen twice.
  const bool is_joined = collectors.size() > 1;
  if (!is_joined && profile.processes.size() > runs)
    add(counted(profile.processes.size(), "process"));
  if (!is_joined && profile.threads.size() > std::max<size_t>(profile.processes.size(), runs)) {
    add(counted(profile.threads.size(), "thread"));
  }
  return facts.empty() ? text : fmt::format("{} ({})", text, facts);
}

std::string describe_ending(const Run& run) {
  if (const int number = run.exit_signal.value_or(0); number != 0) {
    const char* name = sigabbrev_np(number);
    if (name == nullptr) return fmt::format("was killed by signal {}", number);
    return fmt::format("was killed by signal {}, SIG{} ({})", number, name, sigdescr_np(number));
  }
  return run.exit_code ? fmt::format("exited with status {}", *run.exit_code) : "";
}

std::string describe_accuracy(const Event& event) {
  const bool differs = event.inclusive_is_estimated && event.kind != Accuracy::estimated;
  return std::string(name_of(event.kind)) + (differs ? ", inclusive estimated" : "");
}

std::vector<std::string> distinct_notes(const Profile& profile) {
  std::vector<std::string> notes;
  std::set<std::string_view> seen;
  for (const Run& run : profile.runs) {
    for (const std::string& note : run.notes) {
      if (seen.insert(note).second) notes.push_back(note);
    }
  }
  return notes;
}

std::string render_header(const Profile& profile, const std::vector<size_t>& events,
                          const Terminal& terminal) {
  constexpr size_t most_notes = 12;
  std::string text = terminal.paragraph(describe_runs(profile), Ink::bold);
  text += render_failure(profile, terminal) + render_totals(profile, events, terminal);
  std::vector<std::string> notes = distinct_notes(profile);
  if (const size_t count = notes.size(); count > most_notes + 1) {
    notes.resize(most_notes);
    notes.push_back(fmt::format("{} more; --json lists all", count - most_notes));
  }
  if (!events.empty()) {
    std::ranges::move(advice_on_nameless_code(profile, events[0]), std::back_inserter(notes));
  }
  for (const std::string& note : notes) text += terminal.paragraph("note: " + note, Ink::warm);
  return text;
}

}  // namespace tally

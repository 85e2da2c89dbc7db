#include "profile/merge/join.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "profile/merge/appender.h"
#include "profile/merge/same_threads.h"
#include "profile/merge/tail_calls.h"

namespace tally {
namespace {

// Decides which input supplies each thing that several of them measured, since adding those up
// would count one run's work twice.
class JoinPlan {
public:
  explicit JoinPlan(const std::vector<NamedProfile>& kinds)
      : order(kinds.size()), parts(kinds.size()), kinds_(kinds) {
    // Inputs with addresses come first, so that the others' functions can be matched to theirs.
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](size_t kind) {
      const Profile& profile = kinds[kind].profile;
      const bool exact = std::ranges::count(profile.events, Accuracy::sampled, &Event::kind) == 0;
      return std::tuple(has_function_addresses(profile), exact, profile.events.size());
    });
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
      for (const Event& event : kinds[kind].profile.events) plan_event(kind, event);
    }
    plan_part("calls", &AppendedParts::call_counts,
              [](const Profile& p) { return p.has_call_counts; });
    plan_part("branches", &AppendedParts::branches,
              [](const Profile& p) { return !p.branches.empty(); });
    plan_part("line counts", &AppendedParts::line_counts,
              [](const Profile& p) { return !p.line_counts.empty(); });
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    for (const auto& [pair, things] : left_out_) {
      notes.push_back(fmt::format("{} and {} both have {}; those of the first are shown.",
                                  kinds_[pair.first].name, kinds_[pair.second].name, things));
    }
    return notes;
  }

  std::vector<size_t> order;
  std::vector<AppendedParts> parts;
  std::vector<Event> events;

private:
  // The most accurate input that has the event.
  size_t supplier_of(const Event& wanted) const {
    size_t best = 0;
    std::optional<Accuracy> best_accuracy;
    for (const size_t kind : order) {
      for (const Event& event : kinds_[kind].profile.events) {
        if (event.name != wanted.name || (best_accuracy && event.kind >= *best_accuracy)) continue;
        best = kind;
        best_accuracy = event.kind;
      }
    }
    return best;
  }

  void plan_event(size_t kind, const Event& event) {
    const size_t supplier = supplier_of(event);
    if (supplier == kind) {
      parts[kind].columns.emplace_back(events.size());
      events.push_back(event);
    } else {
      parts[kind].columns.emplace_back();
      leave_out(supplier, kind, event.name);
    }
  }

  void plan_part(std::string_view what, bool AppendedParts::*part, bool (*has)(const Profile&)) {
    std::optional<size_t> supplier;
    for (const size_t kind : order) {
      if (!has(kinds_[kind].profile)) {
        parts[kind].*part = false;
      } else if (supplier) {
        parts[kind].*part = false;
        leave_out(*supplier, kind, what);
      } else {
        supplier = kind;
      }
    }
  }

  void leave_out(size_t supplier, size_t kind, std::string_view what) {
    std::string& things = left_out_[{supplier, kind}];
    things += fmt::format("{}{}", things.empty() ? "" : ", ", what);
  }

  const std::vector<NamedProfile>& kinds_;
  std::map<std::pair<size_t, size_t>, std::string> left_out_;
};

}  // namespace

Profile join_profiles(std::vector<NamedProfile> kinds) {
  const JoinPlan plan(kinds);
  Profile joined;
  joined.events = plan.events;
  Appender appender(joined);
  std::vector<RunId> single_runs;
  for (const size_t kind : plan.order) {
    const Profile source = std::move(kinds[kind].profile);
    const IdMap<Function>& functions = appender.append(source, plan.parts[kind]);
    if (source.runs.size() == 1 &&
        std::ranges::count(single_runs, RunId{joined.runs.size() - 1}) == 0) {
      // A timeline places its samples by the run of their process.
      const auto place = source.samples.empty() ? single_runs.end() : single_runs.begin();
      single_runs.insert(place, RunId{joined.runs.size() - 1});
    }
    for (RankSpread spread : source.rank_spreads) {
      const auto column = plan.parts[kind].columns[spread.event];
      if (!column) continue;
      spread.event = *column;
      spread.function = functions(spread.function);
      joined.rank_spreads.push_back(spread);
    }
  }
  std::vector<std::string> notes = plan.notes();
  if (!unite_same_threads(joined, single_runs)) {
    notes.emplace_back(
        "Where the runs had different numbers of threads or processes of one name, those share a "
        "row.");
  }
  if (!joined.stacks.empty() && joined.has_call_counts && !restore_tail_callers(joined)) {
    notes.emplace_back(
        "Some samples were reached by one of several chains of tail calls, and lack those frames.");
  }
  for (std::string& note : notes) {
    if (joined.runs.empty()) joined.runs.add({.collector = "merge"});
    joined.runs.begin()->notes.push_back(std::move(note));
  }
  return joined;
}

}  // namespace tally

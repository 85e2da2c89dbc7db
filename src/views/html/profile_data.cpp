#include <fmt/core.h>

#include <array>

#include "analysis/branches.h"
#include "analysis/breakdown.h"
#include "analysis/events.h"
#include "analysis/findings.h"
#include "analysis/function_statistics.h"
#include "analysis/lookup.h"
#include "analysis/nameless_code.h"
#include "analysis/startup.h"
#include "base/shell_words.h"
#include "profile/numbers.h"
#include "views/benchmark_view.h"
#include "views/data_view.h"
#include "views/header.h"
#include "views/html/page_data.h"
#include "views/names.h"

namespace tally {
namespace {

bool has_failed(const Run& run) {
  return run.exit_signal.value_or(0) != 0 || run.exit_code.value_or(0) != 0;
}

// The first few of each collector, and the first that failed.
void write_runs(JsonWriter& json, const Profile& profile) {
  constexpr size_t most_of_a_kind = 3;
  std::map<std::string_view, size_t> counts;
  const auto first_failure = std::ranges::find_if(profile.runs, has_failed);
  json.key("runs").begin_array();
  for (auto run = profile.runs.begin(); run != profile.runs.end(); ++run) {
    if (++counts[run->collector] > most_of_a_kind && run != first_failure) continue;
    json.begin_object().key("collector").string(printable(run->collector));
    json.key("command").string(printable(command_line(run->command)));
    json.key("ending").string(describe_ending(*run)).key("failed").boolean(has_failed(*run));
    json.key("startTime").number(run->start_time / 1'000'000);
    json.key("wallTime").number(run->wall_time).key("rank").number(run->rank);
    json.key("cpu").string(printable(run->cpu)).key("settings").begin_array();
    for (const auto& [name, value] : run->settings) {
      json.string(printable(fmt::format("{}: {}", name, value)));
    }
    json.end_array().end_object();
  }
  json.end_array();
}

std::string program_name(const Profile& profile) {
  for (const Run& run : profile.runs) {
    if (!run.command.empty()) return printable(base_name(run.command[0]));
  }
  return profile.modules.empty() ? "profile" : printable(base_name(profile.modules.begin()->path));
}

void write_finding(JsonWriter& json, const Finding& finding) {
  constexpr size_t most_lines = 50;
  json.begin_object().key("fn").number(finding.function.index).key("cost").number(finding.cost);
  json.key("isEstimate").boolean(finding.is_estimate).key("lines").begin_array();
  for (const auto& line :
       std::span(finding.lines).first(std::min(finding.lines.size(), most_lines))) {
    json.begin_object().key("file").number(line.file.index).key("line").number(line.line);
    json.key("inlined").signed_number(line.inlined ? int64_t{line.inlined.index} : -1);
    json.key("cost").number(line.cost).end_object();
  }
  json.end_array().key("reasons").begin_array();
  for (const auto& [label, text] : finding.reasons)
    json.begin_object().key("label").string(label).key("text").string(printable(text)).end_object();
  json.end_array().end_object();
}

void write_events(JsonWriter& json, const PagePlan& plan, Findings& findings) {
  constexpr std::array sources = {"none", "arcs", "stacks"};
  json.key("events").begin_array();
  for (size_t index = 0; index < plan.events; ++index) {
    const Event& event = plan.profile.events[index];
    json.begin_object().key("name").string(printable(event.name)).key("unit").string(event.unit);
    json.key("kind").string(name_of(event.kind)).key("accuracy").string(describe_accuracy(event));
    json.key("total").number(plan.costs.totals[index]);
    json.key("sampleCount").number(sample_count(plan.profile, index));
    json.key("inclusiveFrom").string(sources.at(static_cast<size_t>(plan.costs.sources[index])));
    const std::vector<std::string> advice = advice_on_nameless_code(plan.profile, index);
    Columns(json, advice).add("advice", std::identity());
    json.key("findings").begin_array();
    for (const Finding& finding : findings.in(index)) write_finding(json, finding);
    json.end_array().end_object();
  }
  json.end_array();
  const std::vector<size_t> shown = choose_events(plan.profile, plan.options.events);
  Columns(json, shown).add("shownEvents", std::identity());
}

void write_functions(JsonWriter& json, const PagePlan& plan) {
  constexpr size_t most_signatures = 3000;
  const Profile& profile = plan.profile;
  const uint32_t count = profile.functions.size();
  const std::vector<bool> startup =
      plan.options.show_startup ? std::vector<bool>(count) : startup_frames(profile, plan.costs);
  std::vector<bool> own(count);
  for (const Function& function : profile.functions) {
    const FunctionId id = profile.functions.id_of(function);
    own[id.index] = plan.ownership.is_own(Location{.module = function.module, .function = id});
  }
  std::vector<std::string> signatures(count);
  for (size_t rank = 0; rank < std::min<size_t>(count, most_signatures); ++rank) {
    const FunctionId id = plan.by_importance[rank];
    std::string whole = function_label(profile, id, true);
    if (whole != profile.functions[id].name) signatures[id.index] = std::move(whole);
  }

  const std::vector<uint32_t> rows = row_numbers(count);
  json.key("functions").begin_object();
  Columns(json, profile.functions)
      .add("module", &Function::module)
      .add("file", &Function::file)
      .add("line", &Function::line);
  Columns(json, signatures).add("signature", std::identity());
  Columns(json, plan.costs.calls).add("calls", std::identity());
  Columns(json, rows)
      .add("name",
           [&](uint32_t row) { return function_label(profile, {row}, plan.options.show_symbols); })
      .add("ran", [&](uint32_t row) { return plan.costs.ran({row}); })
      .add("own", [&](uint32_t row) -> bool { return own[row]; })
      .add("startup", [&](uint32_t row) { return startup[row]; })
      .add("detailed", [&](uint32_t row) { return plan.is_detailed[row]; })
      .add_costs("self", plan.events, [&](uint32_t row) { return plan.costs.self[row]; })
      .add_costs("inclusive", plan.events, [&](uint32_t row) { return plan.costs.inclusive[row]; });
  json.end_object();
}

// The place whose line a finding blames for this one's cost; none in system code.
Id<Place> blamed_place(const PagePlan& plan, const Findings& findings, const Place& place) {
  const Location location{plan.profile.functions[place.owner].module, 0, place.owner,
                          place.position};
  if (!findings.is_blamed(location)) return {};
  const PositionId own = plan.ownership.own_position(location);
  Id<Place> blamed = plan.places.id_of(place);
  while (plan.places[blamed].position != own) blamed = plan.places[blamed].inlined_at;
  return blamed;
}

void write_places(JsonWriter& json, const PagePlan& plan, const Findings& findings) {
  const auto position = [&](const Place& place) {
    return place.position ? plan.profile.positions[place.position] : Position{};
  };
  json.key("places").begin_object();
  Columns(json, plan.places)
      .add("owner", &Place::owner)
      .add("fn", [&](const Place& place) { return position(place).function; })
      .add("file", [&](const Place& place) { return position(place).file; })
      .add("line", [&](const Place& place) { return position(place).line; })
      .add("inlinedAt", &Place::inlined_at)
      .add("blamed", [&](const Place& place) { return blamed_place(plan, findings, place); })
      .add_costs("self", plan.events, [&](const Place& place) {
        return plan.place_costs[plan.places.id_of(place).index];
      });
  json.end_object().key("calls").begin_object();
  Columns(json, plan.calls)
      .add("place", &PlaceCall::place)
      .add("callee", &PlaceCall::callee)
      .add("count", &PlaceCall::count)
      .add_costs("cost", plan.events, [&](const PlaceCall& call) {
        return plan.call_costs[plan.calls.id_of(call).index];
      });
  json.end_object();
}

void write_line_facts(JsonWriter& json, const PagePlan& plan) {
  std::vector<LineCount> lines = plan.profile.line_counts;
  std::erase_if(lines, [](const LineCount& line) { return !line.file || line.line == 0; });
  json.key("lineCounts").begin_object();
  Columns(json, lines)
      .add("fn", &LineCount::function)
      .add("file", &LineCount::file)
      .add("line", &LineCount::line)
      .add("count", &LineCount::count)
      .add("kind", [](const LineCount& line) { return static_cast<uint64_t>(line.kind); });

  std::vector<Branch> branches = branches_of(plan.profile);
  std::erase_if(branches, [&](const Branch& branch) {
    return !branch.is_conditional || !plan.places[plan.place_of(branch.from)].position;
  });
  json.end_object().key("branches").begin_object();
  Columns(json, branches)
      .add("place", [&](const Branch& branch) { return plan.place_of(branch.from); })
      .add("taken", &Branch::taken)
      .add("notTaken", &Branch::not_taken);
  json.end_object();
}

void write_rank_spreads(JsonWriter& json, const Profile& profile) {
  uint32_t ranks = 0;
  json.key("spreads").begin_array();
  for (size_t event = 0; event < profile.events.size(); ++event) {
    std::vector<RankSpread> spreads;
    for (const RankSpread& spread : profile.rank_spreads) {
      if (spread.event != event || spread.inclusive || spread.ranks < 2) continue;
      spreads.push_back(spread);
      ranks = std::max(ranks, spread.ranks);
    }
    json.begin_object();
    Columns(json, spreads)
        .add("fn", &RankSpread::function)
        .add("minimum", &RankSpread::minimum)
        .add("mean", [](const RankSpread& spread) { return share_of(spread.sum, spread.ranks); })
        .add("maximum", &RankSpread::maximum)
        .add("laggingRank", &RankSpread::lagging_rank);
    json.end_object();
  }
  json.end_array().key("rankCount").number(ranks);
}

void write_latencies(JsonWriter& json, const Profile& profile) {
  const std::vector<Latency> latencies = call_latencies(profile);
  std::vector<uint32_t> timed = row_numbers(latencies.size());
  std::erase_if(timed, [&](uint32_t function) { return latencies[function].calls == 0; });
  json.key("latencies").begin_object();
  Columns(json, timed)
      .add("fn", std::identity())
      .add("median", [&](uint32_t function) { return latencies[function].median; })
      .add("p99", [&](uint32_t function) { return latencies[function].percentile_99; })
      .add("maximum", [&](uint32_t function) { return latencies[function].maximum; });
  json.end_object();
}

void write_threads_or_regions(JsonWriter& json, const Profile& profile, Grouping by) {
  const bool is_threads = by == Grouping::thread;
  const bool exists = is_threads ? profile.threads.size() > 1 : !profile.regions.empty();
  const Breakdown parts = exists ? break_down(profile, by) : Breakdown{};
  const std::vector<uint32_t> rows = row_numbers(parts.rows.size());
  json.key(is_threads ? "threads" : "regions").begin_object();
  Columns(json, parts.rows)
      .add("name",
           [&](const Breakdown::Row& row) {
             return is_threads ? thread_label(profile, row.thread) : row.name;
           })
      .add("entries", [](const Breakdown::Row& row) { return row.count.value_or(0); });
  Columns(json, rows).add_costs("cost", profile.events.size(), [&](uint32_t row) {
    return parts.inclusive[row];
  });
  json.end_object();
}

void write_data_use(JsonWriter& json, const PagePlan& plan) {
  json.key("dataUse");
  if (!has_data_costs(plan.profile)) return void(json.null());
  write_data(json.begin_object(), plan.profile, {.ownership = plan.options.ownership}, true);
  json.end_object();
}

}  // namespace

std::string thread_label(const Profile& profile, ThreadId id) {
  if (!id) return "[all threads]";
  const Thread& thread = profile.threads[id];
  std::string label = thread.name;
  if (label.empty() && thread.process && !profile.processes[thread.process].command.empty()) {
    label = base_name(profile.processes[thread.process].command[0]);
  }
  if (const auto rank = rank_of(profile, id)) label = fmt::format("rank {}: {}", *rank, label);
  return thread.tid == 0 ? label : fmt::format("{} ({})", label, thread.tid);
}

void write_profile(JsonWriter& json, const PagePlan& plan) {
  const Profile& profile = plan.profile;
  json.key("title").string(describe_runs(profile));
  json.key("program").string(program_name(profile));
  json.key("hasCallCounts").boolean(profile.has_call_counts);
  json.key("withholdsCode").boolean(plan.options.withholds_code);
  write_runs(json, profile);
  Findings findings(profile, plan.options.ownership);
  write_events(json, plan, findings);
  Columns(json, profile.modules).add("modules", [](auto& row) { return base_name(row.path); });
  write_functions(json, plan);
  write_places(json, plan, findings);
  write_line_facts(json, plan);
  std::vector<std::string> notes = distinct_notes(profile);
  for (std::string& note : write_stacks(json, plan, write_assembly(json, plan))) {
    notes.push_back(std::move(note));
  }
  Columns(json, notes).add("notes", std::identity());
  write_rank_spreads(json, profile);
  write_latencies(json, profile);
  write_threads_or_regions(json, profile, Grouping::thread);
  write_threads_or_regions(json, profile, Grouping::region);
  write_benchmarks(json, profile);
  write_heap_data(json, plan);
  write_data_use(json, plan);
  write_lock_data(json, plan);
  write_call_site_data(json, plan);
}

}  // namespace tally

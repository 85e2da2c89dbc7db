#include "views/benchmark_view.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/benchmarks.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"

namespace tally {

std::string format_mean(double mean, const Event& event) {
  if (mean == std::floor(mean) || event.unit != "count")
    return format_cost(static_cast<uint64_t>(mean), event);
  if (mean < 0.1)
    return fmt::format("{:.{}f}", mean, 1 - static_cast<int>(std::floor(std::log10(mean))));
  const std::string text = fmt::format("{:.2f}", mean);
  const size_t point = text.find('.');
  return with_commas(parse_unsigned(text.substr(0, point)).value_or(0)) + text.substr(point);
}

std::string describe_outcome(const Benchmark& benchmark) {
  if (benchmark.outcome == BenchmarkOutcome::measured) return benchmark.remark;
  return std::string(name_of(benchmark.outcome)) + (benchmark.remark.empty() ? "" : ": ") +
         benchmark.remark;
}

std::string render_benchmarks(const Profile& profile, const ViewOptions& options) {
  std::vector<TextTable::Column> columns;
  for (const size_t event : options.events) {
    columns.push_back({event_heading(profile.events[event]) + (columns.empty() ? "\neach" : ""),
                       false, static_cast<int>(columns.size())});
  }
  columns.push_back({"iterations", false, static_cast<int>(columns.size())});
  columns.push_back({"benchmark", true});
  columns.push_back({"", true, 0, Cut::end});
  TextTable table(std::move(columns));
  for (const Benchmark& benchmark : profile.benchmarks) {
    std::vector<TextTable::Cell> cells;
    for (const size_t event : options.events) {
      cells.push_back({benchmark.thread ? format_mean(cost_per_iteration(benchmark, event),
                                                      profile.events[event])
                                        : "-"});
    }
    cells.push_back({benchmark.thread ? with_commas(benchmark.iterations) : "-", Ink::faint});
    cells.push_back({benchmark.name});
    cells.push_back({describe_outcome(benchmark),
                     benchmark.outcome == BenchmarkOutcome::failed ? Ink::hot : Ink::warm});
    table.add_row(std::move(cells));
  }
  return table.render(options.terminal);
}

void write_benchmarks(JsonWriter& json, const Profile& profile) {
  json.key("benchmarks").begin_array();
  for (const Benchmark& benchmark : profile.benchmarks) {
    json.begin_object().key("name").string(benchmark.name);
    json.key("status").string(name_of(benchmark.outcome));
    json.key("remark").string_or_null(benchmark.remark);
    json.key("iterations").number_or_null(benchmark.iterations).key("per_iteration");
    if (benchmark.thread) {
      json.begin_object();
      for (size_t event = 0; event < profile.events.size(); ++event)
        json.key(profile.events[event].name).real(cost_per_iteration(benchmark, event));
      json.end_object();
    } else {
      json.null();
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace tally

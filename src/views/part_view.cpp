#include "views/part_view.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "profile/numbers.h"
#include "views/benchmark_view.h"

namespace tally {
namespace {

std::optional<double> percent_change(const PartChange& part) {
  const auto [before, after] = part.cost;
  if (!before || !after || (*before == 0 && *after != 0)) return std::nullopt;
  return *before == *after ? 0 : 100 * (*after - *before) / *before;
}

std::string describe_cause(const PartChange::Cause& cause) {
  const std::string place =
      cause.path.empty()
          ? "in " + cause.function
          : fmt::format("at {}:{} in {}", base_name(cause.path), cause.line, cause.function);
  return (cause.is_of_whole_profile ? "the whole program grew most " : "most ") + place;
}

std::string describe_failure(const PartDiff& diff, const PartChange& part, const Event& event) {
  if (!part.cost.before || !part.cost.after)
    return fmt::format("FAIL: {} can no longer be measured: {}", part.name, part.remark);
  const std::optional<double> percent = percent_change(part);
  return fmt::format("FAIL: {} grew{} from {} to {} {}{}; the limit is {}%", part.name,
                     percent ? fmt::format(" by {},", format_change(*percent)) : "",
                     format_mean(*part.cost.before, event), format_mean(*part.cost.after, event),
                     event.name, part.cause ? ", " + describe_cause(*part.cause) : "",
                     diff.limit.value_or(0));
}

}  // namespace

TextTable part_table(const PartDiff& diff, const Event& event) {
  TextTable table(
      {{"old", false, 1}, {"new"}, {"%"}, {name_of(diff.by), true}, {"", true, 0, Cut::end}});
  for (const PartChange& part : diff.parts) {
    const auto cell = [&](std::optional<double> cost) {
      return TextTable::Cell{cost ? format_mean(*cost, event) : "-"};
    };
    const std::optional<double> percent = percent_change(part);
    const double change = percent.value_or(0);
    const bool is_compared = part.status == PartChange::Status::compared;
    table.add_row({cell(part.cost.before),
                   cell(part.cost.after),
                   {!is_compared ? std::string(name_of(part.status))
                    : percent    ? (change > 0   ? "+"
                                    : change < 0 ? "-"
                                                 : "") +
                                    format_change(change)
                              : "from 0",
                    !part.passed ? Ink::hot
                    : change > 0 ? Ink::warm
                    : change < 0 ? Ink::good
                                 : Ink::faint},
                   {part.name},
                   {part.remark, Ink::warm}});
  }
  return table;
}

std::vector<std::string> describe_verdicts(const PartDiff& diff, const Event& event) {
  std::vector<std::string> lines;
  for (const PartChange& part : diff.parts) {
    if (!part.passed) lines.push_back(describe_failure(diff, part, event));
  }
  if (!diff.limit || !lines.empty()) return lines;
  const auto compared =
      std::ranges::count(diff.parts, PartChange::Status::compared, &PartChange::status);
  return {fmt::format("PASS: of {} compared, none grew by more than {}% in {}",
                      counted(compared, name_of(diff.by)), *diff.limit, event.name)};
}

void write_parts(JsonWriter& json, const PartDiff& diff) {
  json.begin_array();
  for (const PartChange& part : diff.parts) {
    json.begin_object().key("name").string(part.name).key("status").string(name_of(part.status));
    json.key("old").real(part.cost.before).key("new").real(part.cost.after);
    json.key("percent").real(percent_change(part)).key("passed").boolean(part.passed);
    json.key("remark").string_or_null(part.remark).key("cause");
    if (part.cause) {
      json.begin_object().key("function").string(part.cause->function);
      json.key("file")
          .string_or_null(part.cause->path)
          .key("line")
          .number_or_null(part.cause->line);
      json.key("of_whole_profile").boolean(part.cause->is_of_whole_profile).end_object();
    } else {
      json.null();
    }
    json.end_object();
  }
  json.end_array();
}

}  // namespace tally

#include "analysis/lookup.h"
#include "analysis/own_diff.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/diff_view.h"
#include "views/json_writer.h"
#include "views/part_view.h"

namespace tally {
namespace {

// The members "old", "new", "change" and "percent".
JsonWriter& write_change(JsonWriter& json, Both<uint64_t> cost) {
  const double sign = cost.after < cost.before ? -1 : 1;
  json.key("old").number(cost.before).key("new").number(cost.after);
  json.key("change").signed_number(static_cast<int64_t>(cost.after - cost.before)).key("percent");
  if (cost.before == 0 && cost.after != 0) return json.null();
  return json.real(sign * 100 * share_of(magnitude(cost), cost.before));
}

template <typename Cost>
void write_changes(JsonWriter& json, const Diff& diff, std::string_view key, Cost cost_in) {
  json.key(key).begin_object();
  for (size_t event = 0; event < diff.events.size(); ++event) {
    json.key(diff.event(event).name);
    if (const std::optional<Both<uint64_t>> cost = cost_in(event)) {
      write_change(json.begin_object(), *cost).end_object();
    } else {
      json.null();
    }
  }
  json.end_object();
}

bool has_changed(const Diff& diff, Diff::FunctionPair function) {
  for (size_t event = 0; event < diff.events.size(); ++event) {
    if (magnitude(diff.self(function, event)) > 0 || magnitude(diff.inclusive(function, event)) > 0)
      return true;
  }
  return diff.has_calls() && magnitude(diff.calls(function)) > 0;
}

template <typename T>
std::string_view status_of(Both<T> exists) {
  return !exists.before ? "added" : !exists.after ? "removed" : "changed";
}

void write_changed_function(JsonWriter& json, const Diff& diff, Diff::FunctionPair pair) {
  const Profile& profile = diff.profile_of(pair);
  const Function& function = profile.functions[Diff::id_of(pair)];
  json.begin_object()
      .key("name")
      .string(function.name)
      .key("symbol")
      .string_or_null(function.symbol);
  json.key("module").string_or_null(base_name(path_of(profile, function.module)));
  json.key("file").string_or_null(path_of(profile, function.file));
  json.key("status").string(status_of(pair)).key("calls");
  if (diff.has_calls()) {
    write_change(json.begin_object(), diff.calls(pair)).end_object();
  } else {
    json.null();
  }
  write_changes(json, diff, "self", [&](size_t event) { return diff.self(pair, event); });
  write_changes(json, diff, "inclusive", [&](size_t event) {
    return diff.has_inclusive(event) ? std::optional(diff.inclusive(pair, event)) : std::nullopt;
  });
  json.end_object();
}

void write_changed_line(JsonWriter& json, const Diff& diff, const Diff::Line& line) {
  const Diff::FunctionPair pair = diff.functions[line.function];
  json.begin_object()
      .key("function")
      .string(diff.profile_of(pair).functions[Diff::id_of(pair)].name);
  json.key("file").string(line.file.after ? path_of(diff.after, line.file.after)
                                          : path_of(diff.before, line.file.before));
  json.key("line").number_or_null(line.line.after).key("old_line").number_or_null(line.line.before);
  write_change(json, line.cost).end_object();
}

void write_changed_data(JsonWriter& json, const std::vector<DataChange>& rows) {
  json.begin_array();
  for (const DataChange& row : rows) {
    const auto write_figure = [&](std::string_view key, uint64_t DataCost::*figure) {
      write_change(json.key(key).begin_object(), row.of(figure)).end_object();
    };
    json.begin_object().key("name").string(row.name);
    json.key("status").string(status_of(row.is_touched)).key("self").begin_object();
    for (size_t event = 0; event < data_event_names.size(); ++event)
      write_figure(data_event_names[event], DataCost::figures[event]);
    json.end_object();
    write_figure("fetched_bytes", &DataCost::fetched_bytes);
    write_figure("used_bytes", &DataCost::used_bytes);
    json.end_object();
  }
  json.end_array();
}

}  // namespace

std::string render_diff_json(const Diff& diff, const DiffViewOptions& options) {
  JsonWriter json;
  json.begin_object().key("version").number(1).key("event").string(diff.event().name);
  json.key("old").string(options.names.before).key("new").string(options.names.after);
  json.key("events").begin_array();
  for (size_t event = 0; event < diff.events.size(); ++event) write_event(json, diff.event(event));
  json.end_array();
  write_changes(json, diff, "totals", [&](size_t event) { return diff.total(event); });
  json.key("passed").boolean(options.passed());
  if (options.parts) write_parts(json.key(plural_of(options.parts->by)), *options.parts);
  if (options.data) {
    write_changed_data(json.key("data"), options.data->objects);
    write_changed_data(json.key("fields"), options.data->fields);
  }
  json.key("gates").begin_array();
  for (const Gate& gate : options.gates) {
    json.begin_object().key("focus").string_or_null(gate.subject).key("limit").real(gate.limit);
    write_change(json, gate.cost).key("passed").boolean(gate.passed()).end_object();
  }
  json.end_array().key("notes").strings(diff.notes).key("functions").begin_array();
  for (const Diff::FunctionPair function : diff.functions) {
    if (has_changed(diff, function)) write_changed_function(json, diff, function);
  }
  json.end_array().key("lines").begin_array();
  for (const Diff::Line& line : diff.lines) write_changed_line(json, diff, line);
  if (const auto own = diff_of_calling_lines(diff, options.ownership)) {
    json.end_array().key("own_lines").begin_array();
    for (const Diff::Line& line : own->diff.lines) write_changed_line(json, own->diff, line);
  }
  return json.end_array().end_object().finish();
}

}  // namespace tally

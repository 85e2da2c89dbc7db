// Version 47 of the processed format, which the Firefox Profiler upgrades as it loads. Unlike the
// Gecko format it has weights and inlined frames.

#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "analysis/lookup.h"
#include "base/reversed.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "formats/stacks/stack_export.h"
#include "formats/stacks/stack_formats.h"

namespace tally {
namespace {

using Json = nlohmann::json;

enum FirefoxCategory : uint8_t { other_category, user_category, kernel_category };

// The format stores a table as a list for each column.
class ColumnTable {
public:
  ColumnTable(std::initializer_list<const char*> names) : names_(names), columns_(names.size()) {}

  size_t add(std::initializer_list<Json> row) {
    auto column = columns_.begin();
    for (const Json& value : row) (column++)->push_back(value);
    return columns_[0].size() - 1;
  }

  Json finish() {
    Json table = {{"length", columns_[0].size()}};
    for (size_t index = 0; index < names_.size(); ++index)
      table[names_[index]] = std::move(columns_[index]);
    return table;
  }

private:
  std::vector<const char*> names_;
  std::vector<Json::array_t> columns_;
};

Json number_or_null(uint32_t number) { return number != 0 ? Json(number) : Json(); }

double in_milliseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

class FirefoxThread {
public:
  explicit FirefoxThread(const Profile& profile) : profile_(profile) {}

  void add_sample(StackId stack, double time, double weight) {
    samples_.add({stack_row(stack), time, weight});
  }

  Json finish(ThreadId id, std::string_view weight_type) {
    const Thread thread = id ? profile_.threads[id] : Thread{.name = "all threads"};
    const Process process = thread.process ? profile_.processes[thread.process] : Process{};
    const std::string program(process.command.empty() ? "program" : base_name(process.command[0]));
    // After an exec, or in another run, the same ids mean something else.
    const auto unique = [](uint32_t number, uint32_t row) {
      return fmt::format("{}.{}", number, row + 1);
    };
    Json samples = samples_.finish();
    samples["weightType"] = weight_type;
    return {
        {"name", thread.name.empty() ? program : thread.name},
        {"processName", program},
        {"processType", "default"},
        {"pid", unique(process.pid, thread.process.index)},
        {"tid", unique(thread.tid, id.index)},
        {"isMainThread", thread.tid == process.pid},
        {"processStartupTime", 0},
        {"processShutdownTime", nullptr},
        {"registerTime", 0},
        {"unregisterTime", nullptr},
        {"pausedRanges", Json::array()},
        {"samples", std::move(samples)},
        {"stackTable", stacks_.finish()},
        {"frameTable", frames_.finish()},
        {"funcTable", functions_.finish()},
        {"resourceTable", resources_.finish()},
        {"nativeSymbols", ColumnTable{"libIndex", "address", "name", "functionSize"}.finish()},
        {"markers",
         ColumnTable{"data", "name", "startTime", "endTime", "phase", "category"}.finish()},
        {"stringArray", std::move(strings_)},
    };
  }

private:
  size_t string_row(std::string_view text) {
    const auto [entry, is_new] = string_rows_.try_emplace(text, strings_.size());
    if (is_new) strings_.emplace_back(text);
    return entry->second;
  }

  Json resource_row(ModuleId module) {
    constexpr int library = 1;
    if (!module) return -1;
    const auto [entry, is_new] = resource_rows_.try_emplace(module);
    if (is_new) {
      const size_t name = string_row(base_name(profile_.modules[module].path));
      entry->second = resources_.add({module.index, name, nullptr, library});
    }
    return entry->second;
  }

  size_t function_row(FunctionId id) {
    const auto [entry, is_new] = function_rows_.try_emplace(id);
    if (!is_new) return entry->second;
    const Function& function = profile_.functions[id];
    const Json file = function.file ? Json(string_row(path_of(profile_, function.file))) : Json();
    return entry->second = functions_.add({string_row(function.name), false, false,
                                           resource_row(function.module), file,
                                           number_or_null(function.line), nullptr});
  }

  FirefoxCategory category_of(const Location& location) const {
    const std::string_view module = path_of(profile_, location.module);
    if (module.starts_with("[kernel")) return kernel_category;
    return profile_.functions[location.function].name.starts_with('[') ? other_category
                                                                       : user_category;
  }

  // From the function of the binary to the innermost inlined one.
  const std::vector<size_t>& frame_rows(LocationId id) {
    std::vector<size_t>& rows = frame_rows_[id];
    if (!rows.empty()) return rows;
    const Location& location = profile_.locations[id];
    const std::vector<Position> frames = frames_at(profile_, location);
    for (const Position& frame : reversed(frames)) {
      rows.push_back(
          frames_.add({-1, rows.size(), category_of(location), 0, function_row(frame.function),
                       nullptr, 0, nullptr, number_or_null(frame.line), nullptr}));
    }
    return rows;
  }

  size_t stack_row(StackId leaf) {
    std::vector<StackId> missing;
    StackId known = leaf;
    for (; known && !stack_rows_.contains(known); known = profile_.stacks[known].caller) {
      missing.push_back(known);
    }
    Json prefix = known ? Json(stack_rows_[known]) : Json();
    for (const StackId stack : reversed(missing)) {
      const LocationId location = profile_.stacks[stack].location;
      for (const size_t frame : frame_rows(location)) {
        prefix = stacks_.add({frame, prefix, category_of(profile_.locations[location]), 0});
      }
      stack_rows_[stack] = prefix;
    }
    return stack_rows_[leaf];
  }

  const Profile& profile_;
  ColumnTable samples_{"stack", "time", "weight"};
  ColumnTable stacks_{"frame", "prefix", "category", "subcategory"};
  ColumnTable frames_{"address",      "inlineDepth",   "category",       "subcategory", "func",
                      "nativeSymbol", "innerWindowID", "implementation", "line",        "column"};
  ColumnTable functions_{"name",     "isJS",       "relevantForJS", "resource",
                         "fileName", "lineNumber", "columnNumber"};
  ColumnTable resources_{"lib", "name", "host", "type"};
  std::vector<std::string> strings_;
  std::unordered_map<std::string_view, size_t> string_rows_;
  std::unordered_map<ModuleId, size_t> resource_rows_;
  std::unordered_map<FunctionId, size_t> function_rows_;
  std::unordered_map<LocationId, std::vector<size_t>> frame_rows_;
  std::unordered_map<StackId, size_t> stack_rows_;
};

struct FirefoxSample {
  StackId stack;
  double time = 0;
  double weight = 0;
};

// A row's cost is shared evenly by its timed samples. Rows without any follow one another.
std::map<ThreadId, std::vector<FirefoxSample>> firefox_samples(const Profile& profile,
                                                               size_t event) {
  const double scale = profile.events[event].unit == "nanoseconds" ? 1e-6 : 1;
  const auto cost_of = [&](size_t row) {
    return static_cast<double>(profile.stack_costs.values(row)[event]) * scale;
  };
  std::map<ThreadId, std::vector<FirefoxSample>> threads;
  const auto add = [&](size_t row, double time, double weight) {
    const StackCost& cost = profile.stack_costs.key(row);
    if (weight != 0) threads[cost.thread].push_back({cost.stack, time, weight});
  };
  std::vector<TimedSample> samples = profile.samples;
  std::ranges::stable_sort(samples, {}, &TimedSample::time);
  std::vector<uint32_t> samples_of_row(profile.stack_costs.size());
  for (const TimedSample& sample : samples) ++samples_of_row[sample.stack_cost_row];
  double time = 0;
  for (const auto [nanoseconds, row] : samples) {
    time = in_milliseconds(nanoseconds);
    add(row, time, cost_of(row) / samples_of_row[row]);
  }
  for (size_t row = 0; row < samples_of_row.size(); ++row) {
    if (samples_of_row[row] == 0 && cost_of(row) > 0) add(row, ++time, cost_of(row));
  }
  if (threads.empty()) threads.try_emplace(ThreadId{});
  return threads;
}

Json firefox_meta(const Profile& profile, size_t event) {
  const Run run = profile.runs.empty() ? Run{} : *profile.runs.begin();
  const auto category = [](const char* name, const char* color) {
    return Json{{"name", name}, {"color", color}, {"subcategories", {"Other"}}};
  };
  const uint64_t total = profile.totals()[event];
  const bool is_timed =
      profile.events[event].unit == "nanoseconds" && !profile.samples.empty() && total > 0;
  return {
      {"version", 27},
      {"preprocessedProfileVersion", 47},
      {"product", run.command.empty() ? "tally" : command_line(run.command)},
      {"interval",
       is_timed ? in_milliseconds(total) / static_cast<double>(profile.samples.size()) : 1},
      {"startTime", in_milliseconds(run.start_time)},
      {"processType", 0},
      {"stackwalk", 1},
      {"symbolicated", true},
      {"usesOnlyOneStackType", true},
      {"sourceCodeIsNotOnSearchfox", true},
      {"markerSchema", Json::array()},
      {"categories",
       {category("Other", "grey"), category("User", "yellow"), category("Kernel", "orange")}},
  };
}

Json firefox_library(const Module& module) {
  const std::string& path = module.path;
  return {{"name", base_name(path)},
          {"debugName", base_name(path)},
          {"path", path},
          {"debugPath", path},
          {"arch", module.machine == processor::Machine::aarch64 ? "arm64" : "x86_64"},
          {"breakpadId", ""},
          {"codeId", module.build_id}};
}

}  // namespace

// Each thread has its own table of stacks, so they are made and written one at a time.
void write_firefox(const Profile& original, const ExportOptions& options, const ByteSink& out) {
  const WithStacks stacks(original, {exported_event(original, options)}, options.warn);
  const Profile& profile = stacks.profile();
  const std::string& unit = profile.events[options.event].unit;
  const char* weight_type = unit == "nanoseconds" ? "tracing-ms"
                            : unit == "bytes"     ? "bytes"
                                                  : "samples";
  const auto write = [&](std::string_view before, const Json& value) {
    out(before);
    out(value.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  Json libraries = Json::array();
  for (const Module& module : profile.modules) libraries.push_back(firefox_library(module));
  write(R"({"libs":)", libraries);
  write(R"(,"meta":)", firefox_meta(profile, options.event));
  std::string_view before = R"(,"threads":[)";
  for (const auto& [id, samples] : firefox_samples(profile, options.event)) {
    FirefoxThread thread(profile);
    for (const auto& [stack, time, weight] : samples) thread.add_sample(stack, time, weight);
    write(std::exchange(before, ","), thread.finish(id, weight_type));
  }
  out("]}\n");
}

}  // namespace tally

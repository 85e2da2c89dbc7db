#include "analysis/nameless_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"
#include "profile/markers.h"
#include "profile/numbers.h"

namespace tally {
namespace {

constexpr uint64_t real_share = 20;  // one part in so many

struct NamelessModule {
  const Module* module = nullptr;
  uint64_t cost = 0;
};

// The costliest first.
std::vector<NamelessModule> nameless_modules(const Profile& profile, size_t event) {
  std::vector<uint64_t> by_function(profile.functions.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const FunctionId function = profile.locations[profile.self_costs.key(row).location].function;
    if (function) by_function[function.index] += profile.self_costs.values(row)[event];
  }
  std::map<ModuleId, uint64_t> by_module;
  for (const Function& function : profile.functions) {
    const uint64_t cost = by_function[profile.functions.id_of(function).index];
    if (cost > 0 && is_nameless(profile, function)) by_module[function.module] += cost;
  }
  std::vector<NamelessModule> modules;
  modules.reserve(by_module.size());
  for (const auto& [id, cost] : by_module) modules.push_back({&profile.modules[id], cost});
  std::ranges::stable_sort(modules, std::greater(), &NamelessModule::cost);
  return modules;
}

uint64_t cost_of(const std::vector<NamelessModule>& modules) {
  return std::accumulate(modules.begin(), modules.end(), uint64_t{0},
                         [](uint64_t sum, const NamelessModule& row) { return sum + row.cost; });
}

bool is_packaged(const NamelessModule& row) {
  const std::string& path = row.module->path;
  return !path.starts_with("/usr/local/") &&
         (path.starts_with("/usr/") || path.starts_with("/lib") || path.starts_with("/bin/") ||
          path.starts_with("/sbin/"));
}

std::string advice_on_stripped(std::vector<NamelessModule> modules, const std::string& share) {
  constexpr size_t most_named = 3;
  const uint64_t cost = cost_of(modules);
  while (modules.size() > 1 && modules.back().cost < cost / real_share) modules.pop_back();
  std::vector<std::string_view> names;
  for (const NamelessModule& row : modules) {
    if (names.size() < most_named) names.push_back(base_name(row.module->path));
  }
  std::string text =
      fmt::format("{} is shown by address, for want of the symbols of {}{}.", share,
                  fmt::join(names, ", "), modules.size() > names.size() ? " and others" : "");
  if (std::ranges::any_of(modules, is_packaged)) {
    text += " Install the package's debug symbols (-dbgsym or -debuginfo), or set DEBUGINFOD_URLS.";
  }
  if (!std::ranges::all_of(modules, is_packaged)) {
    text += " Name the unstripped file with --binary, or put it in TALLY_DEBUG_DIRS.";
  }
  return text + " The next report then has the names, with no new run.";
}

// What makes a runtime write a perf map, by how the name of its program or library starts.
constexpr std::pair<std::string_view, std::string_view> map_switches[] = {
    {"node", "Run Node.js with --perf-basic-prof"},
    {"libnode.", "Run Node.js with --perf-basic-prof"},
    {"libjvm.",
     "Run Java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
     "-XX:+PreserveFramePointer"},
    {"libcoreclr.", "Set DOTNET_PerfMapEnabled=1"},
    {"python3", "Run Python with -X perf"},
    {"libruby", "Run Ruby with --yjit-perf"},
    {"beam.smp", "Run Erlang with +JPperf true"},
    {"wasmtime", "Run Wasmtime with --profile=perfmap"},
};

std::string advice_on_generated(const Profile& profile, const std::string& share) {
  std::set<std::string_view> switches;
  for (const Module& module : profile.modules) {
    for (const auto& [start, what_to_do] : map_switches) {
      if (base_name(module.path).starts_with(start)) switches.insert(what_to_do);
    }
  }
  if (switches.empty()) switches.insert("Have the runtime write /tmp/perf-PID.map, as for perf");
  return fmt::format("{} is in generated code that has no names. {}.", share,
                     fmt::join(switches, ". "));
}

}  // namespace

bool is_nameless(const Profile& profile, const Function& function) {
  if (!function.symbol.empty() || !function.module) return false;
  const std::string_view module = base_name(profile.modules[function.module].path);
  const std::string_view name = function.name;
  return name.starts_with(module) &&
         (name.size() == module.size() || name.substr(module.size()).starts_with("+0x"));
}

std::vector<std::string> advice_on_nameless_code(const Profile& profile, size_t event) {
  std::vector<NamelessModule> stripped;
  std::vector<NamelessModule> generated;
  for (const NamelessModule& row : nameless_modules(profile, event)) {
    if (row.module->path == generated_module) generated.push_back(row);
    if (!row.module->path.starts_with('[')) stripped.push_back(row);
  }
  const uint64_t total = profile.totals()[event];
  const auto share_of = [&](const std::vector<NamelessModule>& modules) {
    return fmt::format("{} of {}", format_share(cost_of(modules), total),
                       profile.events[event].name);
  };
  std::vector<std::string> advice;
  if (cost_of(stripped) > total / real_share) {
    advice.push_back(advice_on_stripped(stripped, share_of(stripped)));
  }
  if (cost_of(generated) > total / real_share) {
    advice.push_back(advice_on_generated(profile, share_of(generated)));
  }
  return advice;
}

}  // namespace tally

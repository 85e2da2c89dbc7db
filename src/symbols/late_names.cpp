#include "symbols/late_names.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "symbols/debug_file.h"
#include "symbols/function_map.h"
#include "symbols/go_tables.h"

namespace tally {
namespace {

struct NamesSoFar {
  bool is_final = false;  // it has lines, or names that came with a foreign file
  bool has_locations = false;
  bool has_symbols = false;
  std::vector<uint64_t> nameless;  // addresses
};

std::vector<NamesSoFar> survey_names(const Profile& profile) {
  std::vector<NamesSoFar> modules(profile.modules.size());
  for (const Location& location : profile.locations) {
    if (!location.module || modules[location.module.index].is_final) continue;
    NamesSoFar& module = modules[location.module.index];
    module.has_locations = true;
    module.is_final = location.position || !location.function || location.address == 0 ||
                      profile.functions[location.function].size == 0;
    if (module.is_final) continue;
    if (profile.functions[location.function].symbol.empty()) {
      module.nameless.push_back(location.address);
    } else {
      module.has_symbols = true;
    }
  }
  return modules;
}

bool says_more(const ModuleFiles& files, const NamesSoFar& so_far) {
  // A short sampled run leaves out the lines of a system library on purpose.
  if (has_dwarf(files.fullest()) && !is_system_library(files)) return true;
  if (open_go_lines(files.binary)) return true;
  if (so_far.nameless.empty() || (so_far.has_symbols && !has_symbol_table(files.fullest())))
    return false;
  const FunctionMap map(files.binary, files.debug_file_or_null());
  return std::ranges::any_of(so_far.nameless, [&](uint64_t address) {
    const CodeSpan* span = map.find(address);
    return span != nullptr && !span->symbol.empty();
  });
}

// Returns each function's new id, or none. PLT stubs stay: a debug file cannot name them.
std::vector<FunctionId> remove_functions(Profile& profile, std::span<const ModuleId> modules) {
  std::vector<FunctionId> ids;
  Table<Function> kept;
  for (Function& function : profile.functions) {
    const bool stays =
        std::ranges::count(modules, function.module) == 0 || function.symbol.ends_with("@plt");
    ids.push_back(stays ? kept.add(std::move(function)) : FunctionId{});
  }
  profile.functions = std::move(kept);
  const auto renumber = [&](auto& rows) {
    for (auto& row : rows) row.function = row.function ? ids[row.function.index] : FunctionId{};
  };
  const auto renumber_lines = [&](std::vector<LineCount>& lines) {
    std::erase_if(lines, [&](auto& line) { return line.function && !ids[line.function.index]; });
    renumber(lines);
  };
  renumber(profile.locations);
  renumber(profile.positions);
  renumber_lines(profile.line_counts);
  for (Benchmark& benchmark : profile.benchmarks) renumber_lines(benchmark.line_counts);
  return ids;
}

// The old function of each location is in `before`.
void follow_functions(Profile& profile, const std::vector<FunctionId>& before,
                      std::vector<FunctionId> new_ids) {
  std::set<std::pair<FunctionId, FunctionId>> changes;
  for (const Location& location : profile.locations) {
    const FunctionId old = before[profile.locations.id_of(location).index];
    if (old && !new_ids[old.index]) changes.emplace(old, location.function);
  }
  std::map<FunctionId, int> parts_of_old;
  std::map<FunctionId, int> parts_of_new;
  for (const auto& [old, now] : changes) {
    new_ids[old.index] = now;
    ++parts_of_old[old];
    ++parts_of_new[now];
  }
  // The least and the most of the ranks' costs are unknown for a function with other bounds.
  std::erase_if(profile.rank_spreads, [&](const RankSpread& spread) {
    if (!spread.function) return false;
    const FunctionId now = new_ids[spread.function.index];
    return !now || parts_of_old[spread.function] > 1 || parts_of_new[now] > 1;
  });
  std::erase_if(profile.call_durations,
                [&](const CallDuration& row) { return !new_ids[row.function.index]; });
  for (RankSpread& spread : profile.rank_spreads) {
    if (spread.function) spread.function = new_ids[spread.function.index];
  }
  for (CallDuration& row : profile.call_durations) row.function = new_ids[row.function.index];
}

// What looked like a tail call may prove to be a jump to the function's own cold part.
void drop_arcs_within_functions(Profile& profile, const std::vector<FunctionId>& before) {
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    Arc& arc = profile.arcs.key(row);
    if (!arc.site || before[arc.site.index] == before[arc.callee.index]) continue;
    const Location& callee = profile.locations[arc.callee];
    if (profile.locations[arc.site].function != callee.function) continue;
    std::ranges::fill(profile.arcs.values(row), 0);
    if (callee.address != profile.functions[callee.function].address) arc.calls = 0;
  }
}

// A hash taken now vouches for a source only if that has not been written since the run.
void forget_hashes_of_newer_sources(Profile& profile, uint32_t first_file) {
  uint64_t start = UINT64_MAX;
  for (const Run& run : profile.runs) start = std::min(start, run.start_time);
  for (SourceFile& file : std::span(profile.files.begin() + first_file, profile.files.end())) {
    struct stat status {};
    if (stat(file.path.c_str(), &status) != 0) continue;
    const uint64_t written = status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec;
    if (written > start) file.hash = 0;
  }
}

void drop_outdated_notes(Profile& profile, const Module& module) {
  for (Run& run : profile.runs) {
    std::erase_if(run.notes, [&](const std::string& note) {
      return note.starts_with(module.path + ":") && note.ends_with("shown by address");
    });
  }
}

}  // namespace

std::vector<ModuleId> modules_with_late_symbols(const Profile& profile,
                                                std::span<const ElfFile> offered) {
  std::vector<ModuleId> found;
  const std::vector<NamesSoFar> survey = survey_names(profile);
  for (const Module& module : profile.modules) {
    const NamesSoFar& so_far = survey[profile.modules.id_of(module).index];
    if (so_far.is_final || !so_far.has_locations) continue;
    // Nothing would show that the file at its path has been rebuilt.
    const auto is_offered = [&](const ElfFile& file) { return can_stand_for(file, module); };
    if (module.build_id.empty() && module.code.empty() && std::ranges::none_of(offered, is_offered))
      continue;
    try {
      const std::optional<ModuleFiles> files = find_module_files(module, offered, nullptr);
      if (files && says_more(*files, so_far)) found.push_back(profile.modules.id_of(module));
    } catch (const Error&) {
      continue;  // a damaged file has nothing to add
    }
  }
  return found;
}

void name_again(Profile& profile, std::span<const ModuleId> modules,
                const std::function<void()>& name) {
  std::vector<FunctionId> before;
  before.reserve(profile.locations.size());
  for (const Location& location : profile.locations) before.push_back(location.function);
  for (const ModuleId module : modules) drop_outdated_notes(profile, profile.modules[module]);
  const uint32_t known_files = profile.files.size();
  std::vector<FunctionId> new_ids = remove_functions(profile, modules);
  name();
  follow_functions(profile, before, std::move(new_ids));
  drop_arcs_within_functions(profile, before);
  forget_hashes_of_newer_sources(profile, known_files);
}

}  // namespace tally

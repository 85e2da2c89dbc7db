#include "symbols/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

struct GeneratedFunction {
  uint64_t start;
  uint64_t size;
  std::string_view name;
};

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return parse_unsigned(word, 16);
}

std::vector<GeneratedFunction> parse_perf_map(std::string_view text) {
  std::vector<GeneratedFunction> functions;
  for (LineReader lines("perf map", text); const auto next = lines.next();) {
    std::string_view line = trim(*next);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (start && size && !line.empty()) functions.push_back({*start, *size, line});
  }
  return functions;
}

}  // namespace

void name_generated_code(Profile& profile, ModuleId module, std::string_view perf_map) {
  std::map<std::pair<uint64_t, uint32_t>, Location*> unnamed;
  for (Location& location : profile.locations) {
    if (location.module != module || location.function) continue;
    unnamed[{location.address, profile.locations.id_of(location).index}] = &location;
  }
  ProfileBuilder builder(profile);
  const std::vector<GeneratedFunction> functions = parse_perf_map(perf_map);
  for (const auto& [start, size, name] : std::vector(functions.rbegin(), functions.rend())) {
    FunctionId function;
    for (auto next = unnamed.lower_bound({start, 0});
         next != unnamed.end() && next->first.first - start < size; next = unnamed.erase(next)) {
      if (!function)
        function = builder.function(
            {.name = std::string(name), .module = module, .address = start, .size = size});
      next->second->function = function;
    }
  }
}

void name_from_perf_map(Profile& profile, ModuleId module, uint32_t pid, int64_t start_time) {
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  struct stat status {};
  // File times lag the clock by up to a tick.
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_mtime + 1 < start_time || access(path.c_str(), R_OK) != 0) {
    return;
  }
  name_generated_code(profile, module, read_file(path));
}

}  // namespace tally

#include "recording/events/pmu_files.h"

#include <dirent.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

namespace tally {
namespace {

// From a list such as "0-7,16".
cpu_set_t cpus_in(const std::string& list) {
  cpu_set_t cpus{};
  std::istringstream text(list);
  for (std::string range; std::getline(text, range, ',');) {
    const auto first = whole_number(range.substr(0, range.find('-')), 10);
    const auto last = whole_number(range.substr(range.find('-') + 1), 10);
    if (!first || !last) continue;
    for (uint64_t cpu = *first; cpu <= *last && cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

std::vector<CorePmu> read_core_pmus() {
  std::vector<CorePmu> pmus;
  DIR* const folder = opendir(std::string(pmu_folder).c_str());
  if (folder == nullptr) return pmus;
  while (const dirent* entry = readdir(folder)) {
    const std::string name = entry->d_name;
    const std::string path = std::string(pmu_folder) + name;
    const std::string cpus = first_line(path + "/cpus");
    if (name != "cpu" && cpus.empty()) continue;
    if (const auto type = whole_number(first_line(path + "/type"), 10)) {
      pmus.push_back({name, static_cast<uint32_t>(*type), cpus_in(cpus),
                      !first_line(path + "/events/slots").empty()});
    }
  }
  closedir(folder);
  std::ranges::sort(pmus, {}, &CorePmu::type);
  return pmus;
}

}  // namespace

std::optional<uint64_t> whole_number(std::string_view text, int base) {
  if (text.starts_with("0x")) {
    text.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return value;
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

const std::vector<CorePmu>& core_pmus() {
  static const std::vector<CorePmu> pmus = read_core_pmus();
  return pmus;
}

}  // namespace tally

#include "runtime/papi/settings.h"

#include <tally/papi/papi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace tally::papi {
namespace {

constexpr const char* default_events =
    "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_INS,PAPI_FP_OPS";

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

void add_countable_events(Settings& settings, const std::string& list, bool warns) {
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    std::erase(item, ' ');
    const bool is_instant = item.ends_with("=instant");
    const std::string spelling =
        is_instant || item.ends_with("=delta") ? item.substr(0, item.rfind('=')) : item;
    if (auto event = CountedEvent::find(spelling, PAPI_DOM_USER)) {
      const auto same = std::ranges::find_if(
          settings.events, [&](const auto& other) { return other.recipe.spelling == spelling; });
      settings.is_instant.resize(settings.events.size() + (same == settings.events.end() ? 1 : 0));
      settings.is_instant[same - settings.events.begin()] = is_instant;
      if (same == settings.events.end()) settings.events.push_back(std::move(*event));
    } else if (warns && !item.empty()) {
      print_warning("PAPI_EVENTS: " + item + " cannot be counted here and is left out; " +
                    "'tally stat -e " + item + " true' tells why, and what to use in its place");
    }
  }
}

std::string output_folder() {
  std::string folder = variable("PAPI_OUTPUT_DIRECTORY");
  char working[PATH_MAX];
  if (!folder.starts_with('/') && getcwd(working, sizeof working) != nullptr) {
    folder = working + (folder.empty() ? "" : "/" + folder);
  }
  return (folder.empty() ? "." : folder) + "/papi_hl_output";
}

std::optional<unsigned long> launcher_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "ALPS_APP_PE", "PMI_RANK", "SLURM_PROCID"}) {
    const std::string value = variable(name);
    if (!value.empty()) return std::strtoul(value.c_str(), nullptr, 10);
  }
  return std::nullopt;
}

}  // namespace

Settings read_settings() {
  const std::string wanted = variable("PAPI_EVENTS");
  if (wanted == "NONE") return {.is_disabled = true};
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Settings settings{.output_folder = output_folder(),
                    .prints_report = secure_getenv("PAPI_REPORT") != nullptr,
                    .rank = launcher_rank(),
                    .start_time = now.count()};
  add_countable_events(settings, wanted, true);
  if (settings.events.empty())
    add_countable_events(settings, default_events, !variable("PAPI_HL_VERBOSE").empty());
  settings.is_multiplexed = !Counters::can_run(settings.events, false);
  return settings;
}

void print_warning(const std::string& text) {
  std::string line = "tally: warning: " + text;
  for (char& letter : line) {
    if (static_cast<unsigned char>(letter) < ' ') letter = '?';
  }
  std::fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace tally::papi

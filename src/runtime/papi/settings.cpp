#include "runtime/papi/settings.h"

#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "runtime/meter/thread_counters.h"

namespace tally::papi {
namespace {

constexpr const char* default_events =
    "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_INS,PAPI_FP_OPS";

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr ? value : "";
}

bool opens(const std::vector<CounterCode>& codes) {
  meter::ThreadCounters counters;
  const bool opened =
      codes.size() <= meter::most_counters && counters.open(codes.data(), codes.size());
  counters.close();
  return opened;
}

// PAPI counts in user mode, but there a context switch would never be seen.
std::optional<CountedEvent> countable_event(std::string spelling) {
  const size_t equals = spelling.rfind('=');
  const std::string kind = equals != std::string::npos ? spelling.substr(equals) : "";
  if (kind == "=instant" || kind == "=delta") spelling.resize(equals);
  auto recipe = find_event_recipe(spelling);
  if (!recipe) return std::nullopt;
  std::vector<CounterCode> codes;
  for (EventTerm& term : recipe->terms) {
    if (!recipe->mode_is_chosen) term.code.exclude_kernel = !recipe->happens_only_in_kernel();
    codes.push_back(term.code);
  }
  if (!opens(codes)) return std::nullopt;
  return CountedEvent{std::move(*recipe), kind == "=instant"};
}

std::vector<CountedEvent> countable_events(const std::string& list, bool warns) {
  std::vector<CountedEvent> events;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    std::erase(item, ' ');
    if (auto event = countable_event(item)) {
      const auto same = [&](const auto& other) {
        return other.recipe.spelling == event->recipe.spelling;
      };
      std::erase_if(events, same);
      events.push_back(std::move(*event));
    } else if (warns && !item.empty()) {
      print_warning("PAPI_EVENTS: " + item + " cannot be counted here and is left out; " +
                    "'tally stat -e " + item + " true' tells why, and what to use in its place");
    }
  }
  return events;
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

std::vector<std::vector<CounterCode>> Settings::groups() const {
  std::vector<std::vector<CounterCode>> all;
  for (const CountedEvent& event : events) {
    if (all.empty() || is_multiplexed) all.emplace_back();
    for (const EventTerm& term : event.recipe.terms) all.back().push_back(term.code);
  }
  return all;
}

Settings read_settings() {
  const std::string wanted = variable("PAPI_EVENTS");
  if (wanted == "NONE") return {.is_disabled = true};
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Settings settings{.events = countable_events(wanted, true),
                    .output_folder = output_folder(),
                    .prints_report = secure_getenv("PAPI_REPORT") != nullptr,
                    .rank = launcher_rank(),
                    .start_time = now.count()};
  if (settings.events.empty()) {
    settings.events = countable_events(default_events, !variable("PAPI_HL_VERBOSE").empty());
  }
  settings.is_multiplexed = !settings.events.empty() && !opens(settings.groups()[0]);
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

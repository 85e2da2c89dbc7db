#include "analysis/derived_figures.h"

#include <fmt/core.h>

#include <map>
#include <optional>

#include "profile/numbers.h"

namespace tally {
namespace {

struct EventRatio {
  std::string_view event;
  std::string_view divisor;
  double factor;
  std::string_view unit;
};

// The first that applies to an event is the one shown.
constexpr EventRatio event_ratios[] = {
    {"cpu_time", "wall_time", 1, " CPUs busy"},
    {"cpu_clock", "wall_time", 1, " CPUs busy"},
    {"instructions", "cycles", 1, " per cycle"},
    {"cycles", "cpu_time", 1, " GHz"},
    {"branch_misses", "branches", 100, "% of branches"},
    {"cache_misses", "cache_references", 100, "% of cache references"},
    {"stalled_cycles_frontend", "cycles", 100, "% of cycles"},
    {"stalled_cycles_backend", "cycles", 100, "% of cycles"},
    {"l1_dcache_load_misses", "l1_dcache_loads", 100, "% of L1 data loads"},
    {"l1_dcache_store_misses", "l1_dcache_stores", 100, "% of L1 data stores"},
    {"l1_icache_load_misses", "l1_icache_loads", 100, "% of L1 instruction fetches"},
    {"llc_load_misses", "llc_loads", 100, "% of last-level loads"},
    {"llc_store_misses", "llc_stores", 100, "% of last-level stores"},
    {"dtlb_load_misses", "dtlb_loads", 100, "% of data TLB loads"},
    {"itlb_load_misses", "itlb_loads", 100, "% of instruction TLB loads"},
    {"papi_tot_ins", "papi_tot_cyc", 1, " per cycle"},
    {"papi_br_msp", "papi_br_ins", 100, "% of branches"},
    {"papi_l1_dcm", "papi_l1_dca", 100, "% of L1 data accesses"},
    {"papi_l1_icm", "papi_l1_ica", 100, "% of L1 instruction fetches"},
    {"papi_l2_dcm", "papi_l2_dca", 100, "% of L2 data accesses"},
    {"papi_l3_tcm", "papi_l3_tca", 100, "% of L3 accesses"},
};

using ValueOfEvent = std::map<std::string, double, std::less<>>;

// An event of one mode, such as "instructions_u", is divided only by one of the same mode.
std::optional<std::string> ratio_figure(const std::string& name, const ValueOfEvent& values) {
  for (const auto& [event, divisor, factor, unit] : event_ratios) {
    for (const char* mode : {"", "_u", "_k", "_uk"}) {
      const auto below = values.find(std::string(divisor) + mode);
      if (name != std::string(event) + mode || below == values.end() || below->second == 0)
        continue;
      return fmt::format("{:.2f}{}", factor * values.at(name) / below->second, unit);
    }
  }
  return std::nullopt;
}

std::string rate_figure(const Event& event, const ValueOfEvent& values) {
  const auto time = values.find("cpu_time");
  const double value = values.at(event.name);
  if (event.unit != "count" || value == 0 || time == values.end() || time->second == 0) return {};
  return format_rate(1e9 * value / time->second) + " per CPU second";
}

}  // namespace

std::vector<std::string> derived_figures(const std::vector<Event>& events,
                                         std::span<const uint64_t> values) {
  ValueOfEvent by_name;
  for (size_t index = 0; index < events.size(); ++index) {
    by_name[events[index].name] = static_cast<double>(values[index]);
  }
  std::vector<std::string> figures;
  figures.reserve(events.size());
  for (const Event& event : events) {
    figures.push_back(ratio_figure(event.name, by_name).value_or(rate_figure(event, by_name)));
  }
  return figures;
}

}  // namespace tally

#include "formats/perf/perf_columns.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/perf/perf_script_lines.h"
#include "formats/stacks/stack_importer.h"

namespace tally {
namespace {

// A bit each for user, kernel and hypervisor code.
unsigned privileges_of(const PerfEventName& event) {
  unsigned bits = 0;
  for (const char level : {'u', 'k', 'h'}) {
    bits = bits << 1 | (event.modifiers.find(level) != std::string_view::npos ? 1 : 0);
  }
  return bits != 0 ? bits : ~0U;
}

}  // namespace

size_t PerfColumns::add(std::string_view printed, bool has_periods) {
  const PerfEventName parts(printed);
  Event event{imported_event_name(parts.name), "count", Accuracy::sampled};
  // Without periods all that is known is how many samples there were.
  const std::string suffix = !has_periods || event.name == "samples" ? "_samples" : "";
  if (event.name == "cpu_time" && has_periods) event.unit = "nanoseconds";
  // The sum of "cycles" and "cycles:u" would mean nothing.
  const auto overlaps = [&](size_t column) {
    return std::ranges::any_of(taken_, [&](const Taken& other) {
      return other.column == column && other.core_kind == parts.core_kind &&
             (other.privileges & privileges_of(parts)) != 0;
    });
  };
  const std::string whole = snake_case(fmt::format("{} {}", parts.name, parts.modifiers));
  for (std::string name = event.name;;
       name = name == event.name && name != whole ? whole : name + "_2") {
    const std::optional<size_t> known = profile_.find_event(name + suffix);
    if (known && overlaps(*known)) continue;
    if (!known) profile_.events.push_back({name + suffix, event.unit, event.kind});
    sums_kinds_of_core_ |= known && !parts.core_kind.empty();
    const size_t column = known.value_or(profile_.events.size() - 1);
    taken_.push_back({column, std::string(parts.core_kind), privileges_of(parts)});
    return column;
  }
}

std::string PerfColumns::note() const {
  return sums_kinds_of_core_ ? "the events of the different kinds of core are summed" : "";
}

}  // namespace tally

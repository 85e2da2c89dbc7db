#include "views/cost_cells.h"

#include <fmt/core.h>

#include "analysis/events.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {

TextTable::Cell cost_cell(uint64_t value, const Event& event, Ink ink) {
  return {format_cost(value, event), value == 0 ? Ink::faint : ink,
          format_brief_cost(value, event)};
}

TextTable::Cell count_cell(uint64_t count) {
  return {with_commas(count), Ink::plain, format_brief_count(count)};
}

TextTable::Cell share_cell(uint64_t part, uint64_t whole) {
  return {format_share(part, whole), part == 0 ? Ink::faint : heat_ink(share_of(part, whole))};
}

TextTable::Cell error_cell(uint64_t part, uint64_t whole, uint64_t samples) {
  if (samples == 0) return {};
  const double error = sampling_error(share_of(part, whole), samples);
  return {fmt::format("±{:.1f}%", std::max(100 * error, 0.1)), Ink::faint};
}

std::string event_heading(const Event& event) {
  if (event.name == "conditional_mispredictions") return "branch\nmispred.";
  if (event.name == "indirect_mispredictions") return "indirect\nmispred.";
  std::string heading = printable(event.name);
  const size_t last_word = heading.rfind('_');
  if (heading.size() > 9 && last_word != std::string::npos) heading[last_word] = '\n';
  return heading;
}

}  // namespace tally

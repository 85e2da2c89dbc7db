#include "views/cost_cells.h"

#include "base/text.h"
#include "views/numbers.h"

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

std::string event_heading(const Event& event) {
  std::string heading = printable(event.name);
  const size_t last_word = heading.rfind('_');
  if (heading.size() > 9 && last_word != std::string::npos) heading[last_word] = '\n';
  return heading;
}

}  // namespace tally

#include "views/change_cells.h"

#include "analysis/events.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

Ink change_ink(Both<uint64_t> cost) {
  return cost.after > cost.before ? Ink::hot : cost.after < cost.before ? Ink::good : Ink::faint;
}

std::string sign_of(Both<uint64_t> cost) {
  return cost.after > cost.before ? "+" : cost.after < cost.before ? "-" : "";
}

}  // namespace

TextTable::Cell change_cell(Both<uint64_t> cost, const Event& event) {
  return {sign_of(cost) + format_cost(magnitude(cost), event), change_ink(cost),
          sign_of(cost) + format_brief_cost(magnitude(cost), event)};
}

std::string percent_of(uint64_t part, uint64_t whole) {
  return format_change(100 * share_of(part, whole));
}

TextTable::Cell relative_cell(Both<uint64_t> cost) {
  if (cost.before == 0 && cost.after != 0) return {"new", Ink::hot};
  return {sign_of(cost) + percent_of(magnitude(cost), cost.before), change_ink(cost)};
}

}  // namespace tally

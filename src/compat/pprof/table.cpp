#include <algorithm>

#include "analysis/function_costs.h"
#include "base/error.h"
#include "base/text.h"
#include "compat/pprof/reports.h"
#include "compat/pprof/stack_sum.h"

namespace tally {

std::string pprof_table(const Profile& sum, int64_t whole_total, bool sort_by_cumulative) {
  struct Row {
    int64_t self;
    int64_t cumulative;
    std::string_view name;
  };
  const FunctionCosts costs(sum);
  std::vector<Row> rows;
  for (uint32_t index = 0; index < sum.functions.size(); ++index) {
    const Row row{net_cost(costs.self[index]), net_cost(costs.inclusive[index]),
                  sum.functions[{index}].name};
    if (row.self != 0 || row.cumulative != 0) rows.push_back(row);
  }
  std::ranges::sort(rows, {}, [&](const Row& row) {
    return std::pair(-(sort_by_cumulative ? row.cumulative : row.self), row.name);
  });

  const auto total = static_cast<double>(net_cost(costs.totals));
  const auto share = [&](int64_t cost) -> std::string {
    if (total == 0) return "-";
    return fmt::format("{:.1f}%", cost == 0 ? 0 : 100 * static_cast<double>(cost) / total);
  };
  std::string text =
      fmt::format("Total: {} {}\n", pprof_figure(sum, whole_total), printable(unit_of(sum)));
  int64_t so_far = 0;
  for (const Row& row : rows) {
    so_far += row.self;
    text += fmt::format("{:>8} {:>6} {:>6} {:>8} {:>6} {}\n", pprof_figure(sum, row.self),
                        share(row.self), share(so_far), pprof_figure(sum, row.cumulative),
                        share(row.cumulative), printable(row.name));
  }
  return text;
}

}  // namespace tally

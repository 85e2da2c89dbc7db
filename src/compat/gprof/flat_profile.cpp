#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "compat/gprof/tables.h"

namespace tally {
namespace {

constexpr std::string_view flat_legend = R"(
 % time              this function's share of all samples
 cumulative seconds  the sum of the self seconds down to this row
 self seconds        the time sampled in the function itself
 calls               calls from other functions; blank if none was counted
 self per call       self seconds over calls
 total per call      the same with the time of its callees, which is an estimate
)";

struct PerCallUnit {
  std::string name = "Ts/call";  // gprof's heading when there is no time
  double per_second = 0;
};

// The one in which the largest time per call is from 1 to 1000.
PerCallUnit per_call_unit(const GprofData& data, const std::vector<size_t>& rows) {
  double largest = 0;
  for (const size_t row : rows) {
    const TimeGraph::Node& node = data.graph.nodes[row];
    if (node.calls == 0) continue;
    largest = std::max(largest, data.seconds(node.total()) / static_cast<double>(node.calls));
  }
  double per_second = 1e-12;
  for (const char prefix : std::string_view("TGMK munpfa")) {
    if (largest * per_second >= 1) return {fmt::format("{}s/call", prefix), per_second};
    per_second = prefix == 'K' ? 1 : per_second * 1000;
  }
  return {};
}

std::vector<size_t> flat_rows(const GprofData& data, const GprofTableOptions& options) {
  std::vector<size_t> rows;
  for (const auto& [address, index] : data.graph.nodes_by_address) {
    const TimeGraph::Node& node = data.graph.nodes[index];
    const bool is_used = node.self > 0 || node.calls > 0;
    if (options.is_shown[index] && (is_used || options.shows_unused)) rows.push_back(index);
  }
  std::ranges::sort(rows, {}, [&](size_t row) {
    const TimeGraph::Node& node = data.graph.nodes[row];
    return std::tuple(-node.self, ~node.calls, std::string_view(data.names[row]));
  });
  return rows;
}

}  // namespace

std::string gprof_flat_profile(const GprofData& data, const GprofTableOptions& options) {
  const std::vector<size_t> rows = flat_rows(data, options);
  const PerCallUnit unit = per_call_unit(data, rows);
  std::string text =
      fmt::format("Flat profile:\n\nEach sample counts as {:g} seconds.\n", data.seconds(1));
  if (data.samples == 0) text += " no time accumulated\n\n";
  text += "  %   cumulative   self              self     total           \n";
  text += fmt::format(" time   seconds   seconds    calls {0:>8} {0:>8}  name    \n", unit.name);
  double cumulative = 0;
  for (const size_t row : rows) {
    const TimeGraph::Node& node = data.graph.nodes[row];
    text += fmt::format("{:6.2f} {:9.2f} {:8.2f} ", data.percent(node.self),
                        data.seconds(cumulative += node.self), data.seconds(node.self));
    if (node.calls == 0) {
      text += fmt::format("{:26}  {}\n", "", data.names[row]);
      continue;
    }
    const double scale = data.seconds(unit.per_second) / static_cast<double>(node.calls);
    text += fmt::format("{:8} {:8.2f} {:8.2f}  {}\n", node.calls, node.self * scale,
                        node.total() * scale, data.names[row]);
  }
  if (options.explains) text += flat_legend;
  return text;
}

}  // namespace tally

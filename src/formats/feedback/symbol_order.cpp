// Call-chain clustering: each function, hottest first, goes behind its most frequent caller, and
// the clusters are ordered by cost per byte.

#include <algorithm>
#include <map>
#include <set>

#include "analysis/function_costs.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "formats/feedback/feedback.h"
#include "formats/feedback/targets.h"

namespace tally {
namespace {

constexpr uint64_t largest_cluster = uint64_t{1} << 20;
// A cold caller must not dilute a hot callee by more than this.
constexpr double most_dilution = 8;

struct Cluster {
  std::vector<FunctionId> functions;
  double cost = 0;
  uint64_t size = 0;

  double density() const { return size == 0 ? 0 : cost / static_cast<double>(size); }
};

std::map<FunctionId, FunctionId> main_callers(const Profile& profile) {
  std::map<std::pair<FunctionId, FunctionId>, uint64_t> calls;
  for (const Arc& arc : profile.arcs.keys()) {
    calls[{function_at(profile, arc.callee), function_at(profile, arc.site)}] += arc.calls;
  }
  std::map<FunctionId, FunctionId> callers;
  std::map<FunctionId, uint64_t> most;
  for (const auto& [pair, count] : calls) {
    const auto [callee, caller] = pair;
    if (!caller || caller == callee || count <= most[callee]) continue;
    most[callee] = count;
    callers[callee] = caller;
  }
  return callers;
}

// One cluster for each function, empty for those that are not to be ordered.
std::vector<Cluster> single_clusters(const Profile& profile, const ExportOptions& options) {
  const std::vector<Target> targets = feedback_targets(profile, options.binary);
  const FunctionCosts costs(profile);
  std::vector<Cluster> clusters(profile.functions.size());
  for (const Function& function : profile.functions) {
    const FunctionId id = profile.functions.id_of(function);
    const uint64_t cost = costs.self[id.index][options.event];
    const bool is_symbol =
        !function.symbol.empty() && function.symbol.find_first_of("@\n\r") == std::string::npos;
    if (cost == 0 || !is_symbol || !is_in_targets(targets, function.module)) continue;
    clusters[id.index] = {{id}, static_cast<double>(cost), std::max<uint64_t>(function.size, 1)};
  }
  return clusters;
}

void join_behind_callers(const Profile& profile, std::vector<Cluster>& clusters) {
  std::vector<FunctionId> leader(clusters.size());
  std::vector<FunctionId> hottest_first;
  for (const Cluster& cluster : clusters) {
    for (const FunctionId id : cluster.functions) hottest_first.push_back(leader[id.index] = id);
  }
  std::ranges::stable_sort(hottest_first, std::greater{},
                           [&](FunctionId id) { return clusters[id.index].density(); });
  const std::map<FunctionId, FunctionId> callers = main_callers(profile);
  for (const FunctionId id : hottest_first) {
    const auto caller = callers.find(id);
    const FunctionId head = caller == callers.end() ? FunctionId{} : leader[caller->second.index];
    if (!head || head == id) continue;
    Cluster& front = clusters[head.index];
    Cluster& back = clusters[id.index];
    const Cluster both{{}, front.cost + back.cost, front.size + back.size};
    if (both.size > largest_cluster ||
        both.density() * most_dilution < std::max(front.density(), back.density())) {
      continue;
    }
    for (const FunctionId moved : back.functions) {
      front.functions.push_back(moved);
      leader[moved.index] = head;
    }
    front.cost = both.cost;
    front.size = both.size;
    back = {};
  }
}

}  // namespace

std::string write_symbol_order(const Profile& profile, const ExportOptions& options) {
  if (profile.events.empty()) fail("the profile has no costs to order functions by");
  std::vector<Cluster> clusters = single_clusters(profile, options);
  join_behind_callers(profile, clusters);
  std::ranges::stable_sort(clusters, std::greater{}, &Cluster::density);
  std::string text;
  std::set<std::string_view> written;
  for (const Cluster& cluster : clusters) {
    for (const FunctionId id : cluster.functions) {
      const std::string& symbol = profile.functions[id].symbol;
      if (written.insert(symbol).second) text += symbol + '\n';
    }
  }
  if (text.empty()) fail("the profile has no symbols of the program: record it unstripped");
  return text;
}

}  // namespace tally

#include "formats/gmon/gmon.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "base/error.h"
#include "formats/gmon/time_graph.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

class GmonImporter {
public:
  GmonImporter(Profile& profile, const GmonProgram& program, uint32_t samples_per_second)
      : builder_(profile),
        binary_(program.binary()),
        nanoseconds_per_sample_(samples_per_second != 0 ? 1e9 / samples_per_second : 0),
        module_(binary_
                    ? builder_.module(
                          std::filesystem::absolute(binary_->path()).lexically_normal().native(),
                          binary_->build_id())
                    : ModuleId{}) {}

  // Shares of a sample are rounded so that the total stays exact.
  void add_samples(const std::vector<GmonSamples>& shares) {
    double sum = 0;
    for (const GmonSamples& share : shares) {
      const Values before = values_of(sum);
      const Values after = values_of(sum += share.samples);
      builder_.add(SelfCost{location_at(share.address)},
                   Values{after[0] - before[0], after[1] - before[1]});
    }
  }

  // The arcs into a function add up to its inclusive time. Those from outside a cycle carry the
  // whole cycle's; those within it bring each member up to its own time and its other callees'.
  void add_calls(TimeGraph graph, const std::vector<GmonCalls>& calls) {
    std::vector<double> missing;
    std::vector<uint64_t> calls_from_cycle(graph.nodes.size());
    for (const TimeGraph::Node& node : graph.nodes) missing.push_back(node.total());
    for (const TimeGraph::Edge& edge : graph.edges) {
      missing[edge.callee] = std::max(missing[edge.callee] - edge.total(), 0.0);
      if (graph.is_inner(edge) && edge.caller != edge.callee) {
        calls_from_cycle[edge.callee] += edge.calls;
      }
    }
    for (const GmonCalls& arc : calls) {
      const TimeGraph::Edge edge{graph.node_at(arc.caller), graph.node_at(arc.callee)};
      const TimeGraph::Node& whole = graph.nodes[graph.whole_of(edge.callee)];
      const auto share_of = [&](double time, uint64_t all_calls) {
        return time * static_cast<double>(arc.calls) / static_cast<double>(all_calls);
      };
      const double time = edge.caller == edge.callee ? 0
                          : graph.is_inner(edge)
                              ? share_of(missing[edge.callee], calls_from_cycle[edge.callee])
                              : share_of(whole.total(), whole.calls);
      builder_.add(Arc{location_at(arc.site), location_at(arc.callee), {}, arc.calls},
                   values_of(time));
    }
    for (const auto& [address, index] : graph.nodes_by_address) {
      const TimeGraph::Node& node = graph.nodes[index];
      if (node.calls == 0)
        builder_.add(Arc{.callee = location_at(address)}, values_of(node.total()));
    }
  }

private:
  using Values = std::array<uint64_t, 2>;

  Values values_of(double samples) const {
    return {static_cast<uint64_t>(std::llround(samples * nanoseconds_per_sample_)),
            static_cast<uint64_t>(std::llround(samples))};
  }

  LocationId location_at(uint64_t address) {
    if (binary_) return builder_.location({module_, address});
    const Function unnamed{.name = fmt::format("{:#x}", address), .address = address};
    return builder_.location({.address = address, .function = builder_.function(unnamed)});
  }

  ProfileBuilder builder_;
  const std::optional<ElfFile>& binary_;
  double nanoseconds_per_sample_;
  ModuleId module_;
};

}  // namespace

Profile read_gmon(const std::string& path, std::string_view bytes, const LoadOptions& options) {
  const GmonData data = decode_gmon(path, bytes);
  const GmonProgram program(options.binary);
  program.check(path, data);

  Profile profile;
  profile.events = {{"cpu_time", "nanoseconds", Accuracy::sampled, true},
                    {"samples", "count", Accuracy::sampled, true}};
  profile.has_call_counts = !data.arcs.empty();
  Run run{.collector = "gmon"};
  run.notes.emplace_back("time outside the program's own code is not sampled");
  if (options.binary.empty()) {
    run.notes.emplace_back("gmon.out holds only addresses; name its program with --binary");
  } else {
    run.command = {options.binary};
  }
  profile.runs.add(std::move(run));

  const std::vector<GmonSamples> samples = program.samples(data);
  const std::vector<GmonCalls> calls = program.calls(data);
  GmonImporter importer(profile, program, data.samples_per_second);
  importer.add_samples(samples);
  if (!calls.empty()) importer.add_calls(TimeGraph(samples, calls), calls);
  return profile;
}

}  // namespace tally

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"

namespace tally {
namespace {

class InlineSplitter {
public:
  explicit InlineSplitter(Profile& profile)
      : profile_(profile), location_of_position_(profile.positions.size()) {}

  void split() {
    if (!profile_.arcs.empty()) add_arcs();
    expand_stacks();
    for (Location& location : profile_.locations) {
      if (location.position) location.function = profile_.positions[location.position].function;
    }
  }

private:
  bool is_inlined(PositionId position) const {
    return position && profile_.positions[position].inlined_at;
  }

  // A location that stands for the position, in the module of `near`.
  LocationId location_for(PositionId position, LocationId near) {
    LocationId& location = location_of_position_[position.index];
    if (!location) {
      const Location& model = profile_.locations[near];
      location = profile_.locations.add({model.module, 0, model.function, position});
    }
    return location;
  }

  // What is spent in inlined code, or called from it, passes through each call that was inlined.
  void add_arcs() {
    CostTable<Arc> added;
    Numbering rows;
    const std::vector<uint64_t> zeros(profile_.events.size());
    const auto pass_through = [&](LocationId at, ThreadId thread,
                                  std::span<const uint64_t> values) {
      PositionId position = at ? profile_.locations[at].position : PositionId{};
      while (is_inlined(position)) {
        const PositionId call = profile_.positions[position].inlined_at;
        const auto [row, is_new] = rows.number(pair_key(position.index, thread.index));
        if (is_new) added.add({location_for(call, at), location_for(position, at), thread}, zeros);
        for (size_t event = 0; event < values.size(); ++event)
          added.values(row)[event] += values[event];
        position = call;
      }
    };
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const auto [location, thread] = profile_.self_costs.key(row);
      pass_through(location, thread, profile_.self_costs.values(row));
    }
    for (size_t row = 0; row < profile_.arcs.size(); ++row) {
      Arc& arc = profile_.arcs.key(row);
      pass_through(arc.site, arc.thread, profile_.arcs.values(row));
      // A function may start with inlined code, but it is the function that is called.
      PositionId entry = profile_.locations[arc.callee].position;
      if (!is_inlined(entry)) continue;
      while (is_inlined(entry)) entry = profile_.positions[entry].inlined_at;
      arc.callee = location_for(entry, arc.callee);
    }
    for (size_t row = 0; row < added.size(); ++row)
      profile_.arcs.add(added.key(row), added.values(row));
  }

  void expand_stacks() {
    Table<StackNode> expanded;
    Numbering numbers;
    const auto intern = [&](StackId caller, LocationId location) {
      const auto [number, is_new] = numbers.number(pair_key(caller.index, location.index));
      if (is_new) expanded.add({caller, location});
      return StackId{number};
    };
    std::vector<StackId> new_id;
    for (const StackNode& node : profile_.stacks) {
      std::vector<LocationId> frames = {node.location};
      for (PositionId at = profile_.locations[node.location].position; is_inlined(at);) {
        at = profile_.positions[at].inlined_at;
        frames.push_back(location_for(at, node.location));
      }
      StackId stack = node.caller ? new_id[node.caller.index] : StackId{};
      for (size_t frame = frames.size(); frame-- > 0;) stack = intern(stack, frames[frame]);
      new_id.push_back(stack);
    }
    profile_.stacks = std::move(expanded);
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      StackId& stack = profile_.stack_costs.key(row).stack;
      stack = new_id[stack.index];
    }
  }

  Profile& profile_;
  std::vector<LocationId> location_of_position_;
};

}  // namespace

void split_inlines(Profile& profile) {
  prefer_arcs_to_coarse_stacks(profile);
  const std::vector<InclusiveSource> sources = inclusive_sources(profile);
  InlineSplitter(profile).split();
  profile.rank_spreads.clear();
  if (std::ranges::count(sources, InclusiveSource::arcs) == 0) return;

  // Arcs cannot tell whether an inlined function was already running further up the stack.
  const CallGraph graph(profile);
  const std::vector<bool> recursive = graph.recursive_functions();
  const bool is_doubtful = std::ranges::any_of(profile.positions, [&](const Position& position) {
    return position.inlined_at && recursive[position.function.index];
  });
  for (size_t event = 0; event < sources.size() && is_doubtful; ++event) {
    if (sources[event] == InclusiveSource::arcs)
      profile.events[event].inclusive_is_estimated = true;
  }
}

}  // namespace tally

#include "analysis/call_graph.h"
#include "analysis/leaf_groups.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

// Makes stacks that end in a mere function end in the pieces of inlined code that it consists of,
// each in proportion to its cost. Returns whether that took an estimate.
bool end_stacks_in_inlined_code(Profile& profile, size_t event) {
  struct Piece {
    LocationId location;
    uint64_t left = 0;
  };
  struct Leaf {
    std::vector<Piece> pieces;
    uint64_t left = 0;
    uint32_t stacks = 0;
  };
  const LeafGroups groups(profile, event);
  if (groups.are_instructions) return false;
  std::vector<Leaf> leaves(groups.size);
  Numbering chains;
  Numbering pieces;
  std::vector<size_t> place_of_piece;
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId location = profile.self_costs.key(row).location;
    const uint64_t value = profile.self_costs.values(row)[event];
    if (value == 0) continue;
    const Position at = position_at(profile, location);
    const uint32_t chain = chains.number(pair_key(at.inlined_at.index, at.function.index)).first;
    const auto [piece, is_new] = pieces.number(pair_key(groups.of_self_row[row], chain));
    Leaf& leaf = leaves[groups.of_self_row[row]];
    if (is_new) {
      place_of_piece.push_back(leaf.pieces.size());
      leaf.pieces.push_back({location});
    }
    leaf.pieces[place_of_piece[piece]].left += value;
    leaf.left += value;
  }

  // Leaving no smaller parts than this bounds the number of rows.
  const uint64_t least = profile.totals()[event] / 1'000'000;
  bool is_estimate = false;
  ProfileBuilder builder(profile);
  std::vector<uint64_t> values(profile.events.size());
  std::vector<std::pair<StackCost, uint64_t>> parts;
  for (size_t row = 0; row < groups.of_stack_row.size(); ++row) {
    Leaf& leaf = leaves[groups.of_stack_row[row]];
    uint64_t cost = std::min(std::exchange(profile.stack_costs.values(row)[event], 0), leaf.left);
    if (cost == 0) continue;
    is_estimate |= ++leaf.stacks > 1 && leaf.pieces.size() > 1;
    StackCost key = profile.stack_costs.key(row);
    const StackId caller = profile.stacks[key.stack].caller;
    uint64_t weights = std::exchange(leaf.left, leaf.left - cost);
    for (Piece& piece : leaf.pieces) {
      const uint64_t fair =
          Apportioner(cost, std::exchange(weights, weights - piece.left))(piece.left);
      const uint64_t part = std::min({std::max(fair, least), cost, piece.left});
      if (part == 0) continue;
      key.stack = builder.stack(caller, piece.location);
      parts.emplace_back(key, part);
      piece.left -= part;
      cost -= part;
    }
  }
  for (const auto& [key, part] : parts) {
    values[event] = part;
    builder.add(key, values);
  }
  return is_estimate;
}

class InlineSplitter {
public:
  InlineSplitter(Profile& profile, const std::vector<InclusiveSource>& sources)
      : profile_(profile), sources_(sources), location_of_position_(profile.positions.size()) {}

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
        for (size_t event = 0; event < values.size(); ++event) {
          if (sources_[event] == InclusiveSource::arcs) added.values(row)[event] += values[event];
        }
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
    for (LockWait& wait : profile_.lock_waits) {
      if (wait.holder) wait.holder = new_id[wait.holder.index];
    }
  }

  Profile& profile_;
  const std::vector<InclusiveSource>& sources_;
  std::vector<LocationId> location_of_position_;
};

}  // namespace

bool split_inlines(Profile& profile) {
  const std::vector<InclusiveSource> sources = sources_of_calls(profile);
  std::vector<bool> may_count_twice;
  bool stacks_are_estimated = false;
  for (size_t event = 0; event < sources.size(); ++event) {
    const bool has_stacks = sources[event] == InclusiveSource::stacks;
    const bool is_estimate = has_stacks && end_stacks_in_inlined_code(profile, event);
    if (has_stacks) clear_column(profile.arcs, event);
    if (!has_stacks) clear_column(profile.stack_costs, event);
    stacks_are_estimated |= is_estimate;
    may_count_twice.push_back(is_estimate || sources[event] == InclusiveSource::arcs);
  }
  InlineSplitter(profile, sources).split();
  profile.rank_spreads.clear();
  if (stacks_are_estimated) {
    add_note(profile,
             "a function's inlined code is shared among its calling contexts in proportion");
  }
  if (std::ranges::count(may_count_twice, true) == 0) return false;

  // It is then unknown whether an inlined function was already running further up the stack.
  const std::vector<bool> recursive = CallGraph(profile).recursive_functions();
  const bool is_doubtful = std::ranges::any_of(profile.positions, [&](const Position& position) {
    return position.inlined_at && recursive[position.function.index];
  });
  for (size_t event = 0; event < sources.size() && is_doubtful; ++event) {
    if (may_count_twice[event]) profile.events[event].inclusive_is_estimated = true;
  }
  return stacks_are_estimated;
}

}  // namespace tally

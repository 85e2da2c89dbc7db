#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"
#include "analysis/system_costs.h"
#include "profile/profile_builder.h"

namespace tally {
namespace {

class OwnCodeCharger {
public:
  OwnCodeCharger(Profile& profile, const Ownership& ownership)
      : profile_(profile), ownership_(ownership), system_(profile, ownership.own_locations()) {}

  void charge() {
    const size_t events = profile_.events.size();
    FunctionSet has_own_code(profile_.functions.size());
    for (uint32_t location = 0; location < profile_.locations.size(); ++location) {
      if (system_.is_own({location})) has_own_code[function_at(profile_, {location}).index] = true;
    }
    fold_inlined_system_code();
    drop_lines_of_headers();
    const FunctionSet leads_to_own_code = CallGraph(profile_).leading_to(has_own_code);
    std::vector<SystemCosts::Handover> handovers;
    for (size_t event = 0; event < events; ++event) handovers.push_back(system_.hand_up(event));

    std::vector<size_t> arc_events;
    Costs moved(profile_.stack_costs.size(), events);
    for (size_t event = 0; event < events; ++event) {
      const std::vector<uint64_t>& passed = handovers[event].passed;
      if (system_.source(event) == InclusiveSource::stacks) {
        for (size_t row = 0; row < passed.size(); ++row) moved[row][event] = passed[row];
        clear_column(profile_.arcs, event);
      } else if (system_.source(event) == InclusiveSource::arcs) {
        for (size_t row = 0; row < passed.size(); ++row) {
          uint64_t& value = profile_.arcs.values(row)[event];
          value -= std::min(value, passed[row]);
        }
        clear_column(profile_.stack_costs, event);
        arc_events.push_back(event);
      }
      label(profile_.events[event], handovers[event]);
    }
    drop_system_rows(has_own_code, leads_to_own_code);
    outside_ = profile_.locations.add({.function = profile_.functions.add({"[outside own code]"})});
    add_charges(handovers);
    cut_stacks(moved);
    balance_arcs(profile_, arc_events);
    if (is_estimate_) {
      add_note(profile_,
               "where system code calls or holds own code, its callers' charges are estimated");
    }
  }

private:
  // It becomes part of the line that it was inlined into, unless it is a function of its own by
  // now.
  void fold_inlined_system_code() {
    std::vector<PositionId> folded;
    for (Position& position : profile_.positions) {
      if (position.inlined_at) position.inlined_at = folded[position.inlined_at.index];
      const bool stays = !position.inlined_at || ownership_.is_own(position.file);
      folded.push_back(stays ? profile_.positions.id_of(position) : position.inlined_at);
    }
    for (Location& location : profile_.locations) {
      if (location.position && profile_.positions[location.position].function != location.function)
        location.position = folded[location.position.index];
    }
  }

  void drop_lines_of_headers() {
    uint64_t cost = 0;
    for (size_t row = 0; row < profile_.self_costs.size() && !profile_.events.empty(); ++row) {
      const Location& location = profile_.locations[profile_.self_costs.key(row).location];
      if (ownership_.is_inlined_at_unknown_line(location))
        cost += profile_.self_costs.values(row)[0];
    }
    std::vector<FileId> own_file_of(profile_.functions.size());
    for (const Position& position : profile_.positions) {
      if (ownership_.is_own(position.file)) own_file_of[position.function.index] = position.file;
    }
    ProfileBuilder builder(profile_);
    for (Location& location : profile_.locations) {
      if (!ownership_.is_inlined_at_unknown_line(location)) continue;
      location.position =
          builder.position({location.function, own_file_of[location.function.index]});
    }
    if (cost == 0 || cost < profile_.totals()[0] / 100) return;
    add_note(profile_,
             "this profile does not say on which line library code was inlined, so that is "
             "its function's [no line]");
  }

  void label(Event& event, const SystemCosts::Handover& handover) {
    is_estimate_ |= handover.is_estimate;
    if (handover.is_estimate || (event.inclusive_is_estimated && !handover.charges.empty()))
      event.kind = Accuracy::estimated;
  }

  // An event that does not say who called whom keeps its system costs where they are.
  bool stays(size_t event) const { return system_.source(event) == InclusiveSource::none; }

  // System functions stay only where they lead back to own code.
  void drop_system_rows(const FunctionSet& has_own_code, const FunctionSet& leads_to_own_code) {
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      if (system_.is_own(profile_.self_costs.key(row).location)) continue;
      for (size_t event = 0; event < profile_.events.size(); ++event) {
        if (!stays(event)) profile_.self_costs.values(row)[event] = 0;
      }
    }
    drop_empty_rows(profile_.self_costs, [](const SelfCost&) { return false; });
    keep_rows(profile_.arcs, [&](const Arc& arc) {
      return leads_to_own_code[function_at(profile_, arc.callee).index];
    });
    std::erase_if(profile_.line_counts, [&](const LineCount& line) {
      return !has_own_code[line.function.index] || !ownership_.is_own(line.file);
    });
    std::erase_if(profile_.branches, [&](auto& edge) { return !system_.is_own(edge.from); });
    profile_.rank_spreads.clear();
  }

  void add_charges(const std::vector<SystemCosts::Handover>& handovers) {
    ProfileBuilder builder(profile_);
    for (size_t event = 0; event < handovers.size(); ++event) {
      if (stays(event)) continue;
      std::vector<uint64_t> values(handovers.size());
      for (const SystemCosts::Charge& charge : handovers[event].charges) {
        values[event] = charge.cost;
        builder.add(SelfCost{charge.site ? charge.site : outside_, charge.thread}, values);
      }
    }
  }

  // A row that moves as a whole keeps its place, and so its timed samples.
  void cut_stacks(const Costs& moved) {
    if (moved.rows() == 0) return;
    const StackId outside = profile_.stacks.add({{}, outside_});
    for (size_t row = 0; row < moved.rows(); ++row) {
      if (!any_cost(moved[row])) continue;
      StackCost key = profile_.stack_costs.key(row);
      key.stack = system_.own_caller(key.stack) ? system_.own_caller(key.stack) : outside;
      const std::span<uint64_t> values = profile_.stack_costs.values(row);
      if (std::ranges::equal(values, moved[row])) {
        profile_.stack_costs.key(row) = key;
      } else {
        std::ranges::transform(values, moved[row], values.begin(), std::minus());
        profile_.stack_costs.add(key, moved[row]);
      }
    }
  }

  Profile& profile_;
  const Ownership& ownership_;
  const SystemCosts system_;
  LocationId outside_;
  bool is_estimate_ = false;
};

}  // namespace

void charge_own_code(Profile& profile, const OwnershipRules& rules) {
  OwnCodeCharger(profile, Ownership(profile, rules)).charge();
}

}  // namespace tally

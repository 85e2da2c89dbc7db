#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/arc_flow.h"
#include "analysis/inclusive.h"
#include "profile/profile.h"

namespace tally {

// Traces the costs of system code back to the calls of the user's that led to them.
class SystemCosts {
public:
  // `is_own` is indexed by location id.
  SystemCosts(const Profile& profile, std::vector<bool> is_own);

  struct Charge {
    LocationId site;  // none where no own code led to the cost
    ThreadId thread;
    FunctionId entry;  // the system function that was called there
    uint64_t cost = 0;
  };
  struct Handover {
    std::vector<Charge> charges;
    // What each row of the stack costs, or else of the arcs, passed up.
    std::vector<uint64_t> passed;
    bool is_estimate = false;  // some cost had to be shared among several callers
  };
  // The charges add up to the event's self costs in system code.
  Handover hand_up(size_t event) const;

  // By function id, the system cost that each spent itself on behalf of `owner`, or of no own code.
  std::vector<double> workers_for(FunctionId owner, size_t event) const;

  bool is_own(LocationId location) const { return location && is_own_[location.index]; }
  InclusiveSource source(size_t event) const { return sources_[event]; }
  // The innermost frame of own code above the stack's last, if there is one.
  StackId own_caller(StackId stack) const { return own_callers_[stack.index]; }

private:
  Handover hand_up_stacks(size_t event) const;
  Handover hand_up_arcs(size_t event) const;
  std::vector<uint64_t> system_costs_of_nodes(size_t event) const;

  const Profile& profile_;
  std::vector<bool> is_own_;
  std::vector<InclusiveSource> sources_;
  std::vector<StackId> own_callers_;
  std::vector<FunctionId> entries_;  // for each stack, what its own caller called
  FunctionSet is_recursive_;
  std::optional<ArcGraph> graph_;        // if some event needs it
  std::vector<bool> leads_to_own_code_;  // for each of its nodes
};

}  // namespace tally

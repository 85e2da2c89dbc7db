#pragma once

// The few places worth looking at, and why. Work in system code counts for the user's line that
// asked for it, as with charge_own_code.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/data_rows.h"
#include "analysis/function_costs.h"
#include "analysis/heap_sites.h"
#include "analysis/ownership.h"
#include "analysis/system_costs.h"
#include "profile/profile.h"

namespace tally {

struct Finding {
  struct Line {
    FileId file;
    uint32_t line = 0;
    FunctionId inlined;  // the function that the line was written in, if that is another
    uint64_t cost = 0;
  };
  struct Reason {
    std::string label;  // names a likely cause; empty for a mere fact
    std::string text;
  };

  FunctionId function;
  uint64_t cost = 0;
  bool is_estimate = false;  // its system costs had to be shared out by assumption
  std::vector<Line> lines;   // the most costly first; none outside the user's source
  std::vector<Reason> reasons;
  bool is_about_data = false;  // so it matters, whatever its share
};

class Findings {
public:
  Findings(const Profile& profile, const OwnershipRules& rules);

  // The largest first.
  std::vector<Finding> in(size_t event);

  // Whether a cost there stays there. Without any code of the user's to hand them to, all do.
  bool is_blamed(const Location& location) const {
    return !has_own_code_ || ownership_.is_own(location);
  }

private:
  const SystemCosts::Handover& handover(size_t event);
  uint64_t cost_of(FunctionId function, const std::vector<size_t>& events);
  std::vector<Finding::Line> lines_of(FunctionId function, const std::vector<size_t>& events);

  Finding describe(FunctionId function, uint64_t cost, size_t event);

  // These are in finding_reasons.cpp.
  void explain_library(Finding& finding, size_t event);
  void explain_calls(Finding& finding, size_t event);
  void explain_misses(Finding& finding);
  void explain_speed(Finding& finding);
  void explain_spread(Finding& finding, size_t event) const;
  void explain_locks(Finding& finding, size_t event) const;  // in finding_locks.cpp
  // These are in finding_heap.cpp. The suspects lead in other events than the first.
  void explain_heap(Finding& finding) const;
  std::vector<FunctionId> heap_suspects() const;
  // These are in finding_data.cpp.
  void find_wasted_bytes(const DataRows& rows);
  void find_shared_lines(const DataRows& rows);

  const Profile& profile_;
  const Ownership ownership_;
  const bool has_own_code_;
  const SystemCosts system_;
  const FunctionCosts costs_;
  Costs own_costs_;                                              // for each function
  std::vector<std::vector<uint32_t>> own_rows_;                  // of the self costs, likewise
  std::vector<std::optional<SystemCosts::Handover>> handovers_;  // for each event, once needed
  std::optional<HeapSites> heap_sites_;
  std::map<FunctionId, std::vector<Finding::Reason>> data_reasons_;
};

}  // namespace tally

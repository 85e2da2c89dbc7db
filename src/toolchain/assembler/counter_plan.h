#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "toolchain/assembler/assembly_unit.h"

namespace tally {

// A counter that is incremented just before a step.
struct CounterSite {
  uint32_t step = 0;
  bool loads_base = false;  // the base register may not point at the counters here
  bool keeps_flags = false;
};

struct CountedPart {
  SourcePoint point;
  uint32_t site = 0;
};

// Where one function's counters go. The first counts its entries.
struct CounterPlan {
  std::vector<CounterSite> sites;             // in ascending order of their steps
  std::vector<CountedPart> parts;             // a line's count is the sum over its parts
  std::vector<uint32_t> loads_before_return;  // steps; see can_return_base
};

// Whether the function can promise to return with the base register
// pointing at the unit's counters, which spares its callers in the unit a load.
bool can_return_base(const FunctionSteps& function, const FunctionText& text);

// `parts` are the steps that stand for lines. Steps that always run together share a counter. A
// call parts them, since it may return never or twice.
CounterPlan plan_counters(const FunctionSteps& function, const FunctionText& text,
                          const std::vector<uint32_t>& parts,
                          const std::unordered_set<std::string_view>& returning_base);

}  // namespace tally

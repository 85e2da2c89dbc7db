#pragma once

// What changed in the costs of each object and each field.

#include <string>
#include <vector>

#include "analysis/diff.h"
#include "analysis/ownership.h"

namespace tally {

// All the rows of one name. A site is named without its line, so that it is found after an edit.
struct DataChange {
  std::string name;
  Both<bool> is_touched;
  Both<DataCost> cost;

  // Of one figure; null stands for the misses of D1.
  Both<uint64_t> of(uint64_t DataCost::*figure) const;
};

struct DataDiff {
  // Both profiles must have data.
  DataDiff(const Diff& diff, const OwnershipRules& rules);

  uint64_t DataCost::*figure;  // of the main event, or null if data does not have it
  // Those that changed: by that figure, and then by misses and sharing.
  std::vector<DataChange> objects;
  std::vector<DataChange> fields;
};

}  // namespace tally

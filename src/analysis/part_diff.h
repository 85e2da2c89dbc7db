#pragma once

// What changed in each benchmark, region or process, so that a small one cannot hide in the total.

#include <optional>
#include <string>
#include <vector>

#include "analysis/breakdown.h"
#include "analysis/diff.h"
#include "analysis/ownership.h"

namespace tally {

struct PartChange {
  enum class Status : uint8_t {
    compared,
    added,
    removed,
    unmeasured,  // it was skipped, or had no figures before
    broken,      // it had figures, and now fails
  };
  // The line that grew most.
  struct Cause {
    std::string function;
    std::string path;  // empty without line information
    uint32_t line = 0;
    bool is_of_whole_profile = false;  // a counted region has no lines of its own
  };

  std::string name;
  Status status = Status::compared;
  Both<std::optional<double>> cost;  // of one iteration, for a benchmark
  std::string remark;
  bool passed = true;
  std::optional<Cause> cause;  // only of those that failed, and not of very many
};
std::string_view name_of(PartChange::Status status);

struct PartDiff {
  // `by` is benchmark, region or process. Benchmarks must not yet be scaled to one iteration.
  PartDiff(const Profile& before, const Profile& after, const std::string& event, Grouping by,
           std::optional<double> limit, const OwnershipRules& rules);

  bool passed() const;

  Grouping by;
  std::optional<double> limit;    // in percent
  std::vector<PartChange> parts;  // those that failed first, then by their growth
};

// Leaves the benchmarks that have figures in both.
void keep_common_benchmarks(Profile& before, Profile& after);

}  // namespace tally

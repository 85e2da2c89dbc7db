#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/costs.h"
#include "profile/profile.h"

namespace tally {

enum class Grouping : uint8_t {
  function,
  line,
  file,
  module,
  thread,
  process,
  rank,
  region,
  lock,
  benchmark,
  data,
  field
};
const std::vector<std::string>& grouping_names();  // in the order of the enum
const std::string& name_of(Grouping grouping);
std::string plural_of(Grouping grouping);

// A profile's costs, split one way. What belongs nowhere gets a row, so self costs add up.
struct Breakdown {
  // Each grouping fills in what it knows.
  struct Row {
    std::string name;
    FunctionId function;
    FileId file;
    uint32_t line = 0;
    ModuleId module;
    ThreadId thread;
    ProcessId process;
    std::optional<uint32_t> rank;
    RegionId region;
    std::optional<uint64_t> count;  // calls, executions of a line, or entries of a region
    CountKind count_kind = CountKind::exact;
    bool is_inlined = false;
  };

  Grouping by = Grouping::function;
  std::vector<Row> rows;
  Costs self;
  Costs inclusive;
  std::vector<bool> has_inclusive;  // for each event
  std::vector<uint64_t> totals;

  bool has_counts() const;
};

// Throws if the profile has nothing of the kind, such as no regions.
Breakdown break_down(const Profile& profile, Grouping by);

enum class SortKey : uint8_t { self, inclusive, count, name };

// Indexes of the rows, the most costly in `event` first.
std::vector<uint32_t> ranked_rows(const Breakdown& breakdown, size_t event,
                                  SortKey key = SortKey::self);

// "outer/inner".
std::string region_path(const Profile& profile, RegionId region);

}  // namespace tally

#pragma once

// What threads fight over: the transfers of lines, by the pair of accesses that caused them.

#include <set>

#include "analysis/data_rows.h"

namespace tally {

struct SharedData {
  struct Side {
    uint32_t object = 0;  // a row of DataRows
    std::string field;
    DataRows::Line line;
    bool is_write = true;
    auto operator<=>(const Side&) const = default;
  };

  // Which of them took the line from which is not told apart. The first is a write.
  Side first;
  Side second;
  bool has_members = false;
  std::set<uint32_t> threads;      // see thread_number
  std::set<FunctionId> functions;  // of the binary, that had to take a line back
  uint64_t false_sharing = 0;
  uint64_t true_sharing = 0;
};

// The most falsely shared first.
std::vector<SharedData> shared_data(const Profile& profile, const DataRows& rows);

// "threads 2 and 3 write different members of one line of `slots`", and which, from where.
std::string describe(const SharedData& shared, const DataRows& rows);

}  // namespace tally

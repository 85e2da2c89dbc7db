#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Gives perf's events their columns. Those of one name share a column where they count different
// things: other kinds of core, or the user's code and the kernel's.
class PerfColumns {
public:
  explicit PerfColumns(Profile& profile) : profile_(profile) {}

  // Call it once for each event, as perf prints it: "cpu_core/cycles/P" or "cycles:ppp".
  size_t add(std::string_view printed, bool has_periods);
  // What the user should know of the sharing; empty if nothing.
  std::string note() const;

private:
  struct Taken {
    size_t column = 0;
    std::string core_kind;
    unsigned privileges = 0;
  };

  Profile& profile_;
  std::vector<Taken> taken_;
  bool sums_kinds_of_core_ = false;
};

}  // namespace tally

#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/ownership.h"
#include "profile/profile.h"

namespace tally {

// Where a thread was in the user's own code or, failing that, outside the library that it slept in.
struct LockSite {
  FunctionId host;      // the function of the binary
  FunctionId function;  // the one that the line is written in
  FileId file;
  uint32_t line = 0;
  std::vector<FunctionId> callers;  // the nearest few, inlined or not
  FunctionId callee;                // the system's function that it was in, if any
  auto operator<=>(const LockSite&) const = default;
};

// The waiting for one lock. Times are those of the waiters, in nanoseconds.
struct LockCost {
  struct Part {
    LockSite site;  // empty for a holder that was not seen
    HolderState state = HolderState::unrecorded;
    uint64_t time = 0;
  };

  LockId lock;
  uint64_t time = 0;
  std::vector<uint64_t> costs;  // for each event
  size_t threads = 0;           // 0 if unknown
  // Each adds up to `time`, the largest first. Only a lock that records its holder has holders.
  std::vector<Part> waiters;
  std::vector<Part> holders;
};

// The event that waits are measured in, if the profile samples them.
std::optional<size_t> waiting_event(const Profile& profile);

// The longest waited for first. `counts` can leave out waits by their stack and site.
std::vector<LockCost> lock_costs(const Profile& profile, const Ownership& ownership,
                                 const std::function<bool(StackId, const LockSite&)>& counts = {});

// The words that all views share.
std::string_view name_of(LockKind kind);
std::string_view name_of(HolderState state);
// "holder sleeps in write", "changing hands".
std::string describe_holder(const Profile& profile, const LockCost::Part& holder);

}  // namespace tally

#pragma once

#include <functional>

#include "collect/collected.h"
#include "collect/heap/allocators.h"

namespace tally {

struct HeapOptions {
  std::vector<std::string> command;
  std::vector<PoolFunction> pools;
  bool follows_exec = true;
  HeapClock clock = HeapClock::nanoseconds;  // or bytes
  // Gets the profile so far and the path that was asked for. It may throw.
  std::function<void(Collected&, const std::string& path)> on_snapshot;
};

// Runs the command natively, and records every allocation of its process tree.
Collected record_heap(const HeapOptions& options);

}  // namespace tally

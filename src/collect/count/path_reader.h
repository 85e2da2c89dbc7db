#pragma once

// Works out from the counters of a thread's paths how often each instruction, branch and call ran.

#include <array>

#include "collect/count/log_index.h"
#include "collect/count/shared_names.h"
#include "collect/count/slab_copy.h"

namespace tally {

using EventValues = std::array<uint64_t, recording::most_events>;

struct PathCosts {
  CostTable<Place> self;
  CostTable<PlacePair> branches;
  // What the arcs' own slots lack: calls, and then the inclusive costs of the inlined ones.
  CostTable<recording::Slot> arcs;
};

PathCosts read_paths(const SlabCopy& slab, const LogIndex& log,
                     const recording::EngineSettings& settings, SharedNames& names);

}  // namespace tally

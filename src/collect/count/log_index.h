#pragma once

#include <vector>

#include "collect/count/thread_costs.h"
#include "recording/count_log.h"

namespace tally {

// A process's records by their numbers. All its threads are read through one index.
class LogIndex {
public:
  // With copies of what is needed of every path, since a look at its record is a cache miss.
  struct CountedPath {
    const recording::PathRecord* record;
    recording::Slot counter : 31;
    uint32_t is_narrow : 1;
    uint32_t trace;
  };

  void add(const recording::RecordHeader& header);

  Place place_of(const recording::CodeAddress& code) const;
  // 0 for a slot that has no record.
  Place entry_of(recording::Slot function) const;
  // The instruction that a slot among the misses belongs to, or 0.
  Place place_of_slot(recording::Slot slot) const;
  const recording::ArcRecord* arc_at(recording::Slot slot,
                                     const recording::EngineSettings& settings) const;

  std::vector<const recording::BlockRecord*> blocks;
  std::vector<const recording::TraceRecord*> traces;
  std::vector<CountedPath> paths;
  // In the order of their slots. The first counts nothing, and those of regions are null too.
  std::vector<const recording::ArcRecord*> arcs{nullptr};
  std::vector<const recording::InlinedRecord*> inlined_calls{nullptr};
  std::vector<const recording::RegionRecord*> regions;
  uint32_t generated_module = 0;

private:
  std::vector<const recording::FunctionRecord*> functions_{nullptr};
};

template <typename Record>
const Record& record_of(const recording::RecordHeader& header) {
  return *reinterpret_cast<const Record*>(&header);
}

}  // namespace tally

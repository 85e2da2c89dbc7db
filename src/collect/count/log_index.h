#pragma once

#include <vector>

#include "collect/count/thread_costs.h"
#include "recording/count_log.h"

namespace tally {

// A process's records by their numbers. All its threads are read through one index.
class LogIndex {
public:
  explicit LogIndex(uint32_t generated) : generated_module_(generated) {}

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
  std::vector<const recording::PathRecord*> paths;
  // In the order of their slots. The first counts nothing, and those of regions are null too.
  std::vector<const recording::ArcRecord*> arcs{nullptr};
  std::vector<const recording::InlinedRecord*> inlined_calls{nullptr};
  std::vector<const recording::RegionRecord*> regions;

private:
  uint32_t generated_module_;
  std::vector<Place> functions_{0};
};

template <typename Record>
const Record& record_of(const recording::RecordHeader& header) {
  return *reinterpret_cast<const Record*>(&header);
}

}  // namespace tally

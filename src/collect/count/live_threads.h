#pragma once

// The slabs of the threads that have not been read for the last time.

#include <set>

#include "collect/count/counted_modules.h"
#include "collect/count/ledger.h"
#include "collect/count/slab_reader.h"

namespace tally {

struct LiveThread {
  uint32_t extent = 0;
  Mapped<recording::ThreadSlab> slab;
  std::shared_ptr<ProcessLog> log;
  ThreadCosts baseline;  // what has been dumped or zeroed
  bool has_ended = false;

  ProcessKey process() const { return {slab->log, slab->pid}; }
};

class LiveThreads {
public:
  LiveThreads(const SharedSession& session, CountedModules& modules, SharedNames& names)
      : session_(session), modules_(modules), names_(names) {}
  LiveThreads(const LiveThreads&) = delete;
  LiveThreads& operator=(const LiveThreads&) = delete;
  ~LiveThreads();

  // Finds new threads and marks those that have ended. A process that was killed says nothing, and
  // is noticed only with `checks_pids`.
  void refresh(bool checks_pids);
  std::vector<LiveThread>& all() { return threads_; }
  // Frees the memory of those that have ended.
  void drop_ended();

  // Its costs since the baseline, which `advances` moves up to now.
  Account read(LiveThread& thread, bool advances = false);

private:
  std::shared_ptr<ProcessLog> log_at(uint32_t extent);
  void discover();

  const SharedSession& session_;
  CountedModules& modules_;
  SharedNames& names_;
  std::vector<LiveThread> threads_;
  std::map<uint32_t, std::weak_ptr<ProcessLog>> logs_;
  std::set<std::shared_ptr<ProcessLog>> saved_logs_;  // held for their indexes
  std::vector<uint32_t> unfinished_extents_;
  uint32_t next_extent_ = 1;
};

}  // namespace tally

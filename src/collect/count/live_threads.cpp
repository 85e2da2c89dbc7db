#include "collect/count/live_threads.h"

#include <cstring>

#include "collect/perf/proc_files.h"

namespace tally {

using namespace recording;

LiveThreads::~LiveThreads() {
  for (const auto& [extent, log] : logs_) {
    if (const auto kept = log.lock()) kept->keep_contents();
  }
}

std::shared_ptr<ProcessLog> LiveThreads::log_at(uint32_t extent) {
  if (auto known = logs_[extent].lock()) return known;
  auto header = session_.map<LogHeader>(extent, session_->settings.log_size());
  const LogOrigin origin = header->origin;
  auto parent = origin.parent != 0 && origin.parent < extent ? log_at(origin.parent) : nullptr;
  if (parent && origin.starts_program) saved_logs_.insert(parent);
  const uint32_t generated =
      parent && !origin.starts_program ? parent->generated_module() : modules_.add_generated_code();
  auto log = std::make_shared<ProcessLog>(session_, extent, std::move(header), std::move(parent),
                                          generated);
  logs_[extent] = log;
  return log;
}

void LiveThreads::discover() {
  for (const uint32_t end = session_->extent_count; next_extent_ < end;)
    unfinished_extents_.push_back(next_extent_++);
  std::erase_if(unfinished_extents_, [&](uint32_t extent) {
    const ExtentKind kind = session_.kind_of(extent);
    if (kind == ExtentKind::thread) {
      auto slab = session_.map<ThreadSlab>(extent);
      threads_.push_back({extent, slab, log_at(slab->log)});
    }
    return kind != ExtentKind::unfinished;
  });
}

void LiveThreads::refresh(bool checks_pids) {
  // Whatever a thread started is announced before it ends. So with the ends noted first, the logs
  // that its offspring need are claimed before they can be freed.
  std::set<ProcessKey> ended_processes;
  std::map<uint32_t, bool> endings;
  const auto has_ended = [&](uint32_t pid) {
    if (!endings.contains(pid)) endings[pid] = has_process_ended(static_cast<pid_t>(pid));
    return endings[pid];
  };
  for (LiveThread& thread : threads_) {
    const ThreadSlab& slab = *thread.slab;
    thread.has_ended |= slab.is_finished != 0;
    const bool is_gone =
        checks_pids && slab.pid != 0 && !slab.has_foreign_pids && has_ended(slab.pid);
    if (is_gone || slab.mailbox.request == Request::replaced)
      ended_processes.insert(thread.process());
  }
  discover();
  for (LiveThread& thread : threads_)
    thread.has_ended |= ended_processes.contains(thread.process());
}

void LiveThreads::drop_ended() {
  std::erase_if(threads_, [&](const LiveThread& thread) {
    if (thread.has_ended) session_.free_extent(thread.extent);
    return thread.has_ended;
  });
  std::erase_if(logs_, [](const auto& entry) { return entry.second.expired(); });
}

Account LiveThreads::read(LiveThread& thread, bool advances) {
  const ThreadSlab& slab = *thread.slab;
  modules_[thread.log->generated_module()].pids.insert(slab.pid);
  Account account{thread.process(),
                  slab.parent_pid,
                  thread.log->command(),
                  slab.tid,
                  std::string(slab.name, strnlen(slab.name, sizeof slab.name)),
                  read_thread_costs(session_, thread.extent, *thread.log, names_)};
  account.summed_threads = slab.summed_threads;
  const ThreadCosts earlier =
      advances ? std::exchange(thread.baseline, account.costs) : ThreadCosts();
  account.costs.subtract(advances ? earlier : thread.baseline);
  return account;
}

}  // namespace tally

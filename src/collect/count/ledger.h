#pragma once

// The costs of the threads that have been read, each on its own for as long as memory allows.

#include <optional>
#include <set>

#include "collect/count/thread_costs.h"

namespace tally {

// One program in one process.
struct ProcessKey {
  uint32_t log = 0;
  uint32_t pid = 0;  // 0 where several processes are summed
  auto operator<=>(const ProcessKey&) const = default;
};

struct Account {
  ProcessKey process;
  uint32_t parent_pid = 0;
  std::vector<std::string> command;
  uint32_t tid = 0;  // 0 where several threads are summed
  std::string name;
  ThreadCosts costs;
  uint32_t summed_threads = 0;  // that the engine has already summed here
  bool is_dumped = false;       // and so safe from a request to zero the costs
};

class Ledger {
public:
  explicit Ledger(bool may_sum_processes) : may_sum_processes_(may_sum_processes) {}

  void add(Account account);
  void mark_dumped(ProcessKey process);
  void zero(ProcessKey process);
  // Removes the accounts of one pid, or all.
  std::vector<Account> take(std::optional<uint32_t> pid = std::nullopt);
  const std::vector<Account>& accounts() const { return accounts_; }

  uint64_t summed_threads() const { return summed_threads_; }
  uint64_t summed_processes() const { return summed_processes_.size(); }

private:
  void summarize_if_needed(Account& account);

  const bool may_sum_processes_;
  std::vector<Account> accounts_;
  uint64_t summed_threads_ = 0;
  std::set<ProcessKey> summed_processes_;
};

}  // namespace tally

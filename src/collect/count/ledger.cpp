#include "collect/count/ledger.h"

namespace tally {
namespace {

// Beyond this many words of costs, a thread or process is summed with its like.
constexpr size_t word_budget = 12'000'000;

size_t words_of(const ThreadCosts& costs) {
  return costs.self.size() * (costs.self.width() + 1) + costs.branches.size() * 4 +
         costs.arcs.size() * (costs.arcs.width() + 3) +
         costs.contexts.size() * (costs.contexts.width() + 1) +
         costs.data.size() * (costs.data.width() + 4);
}

}  // namespace

void Ledger::summarize_if_needed(Account& account) {
  const auto sum_with_other_threads = [&](uint32_t count) {
    summed_threads_ += count;
    account.tid = 0;
    account.name = "other threads";
  };
  if (account.summed_threads != 0)
    return sum_with_other_threads(std::exchange(account.summed_threads, 0));
  size_t words = words_of(account.costs);
  size_t threads = 0;
  bool has_run_before = false;
  for (const Account& other : accounts_) {
    words += words_of(other.costs);
    if (other.process == account.process && other.tid == account.tid) return;
    if (other.process == account.process) ++threads;
    has_run_before |= !other.command.empty() && !account.command.empty() &&
                      other.command[0] == account.command[0];
  }
  const bool is_full = words > word_budget;
  if (is_full && threads == 0 && has_run_before && may_sum_processes_) {
    summed_processes_.insert(account.process);
    account = {.command = {account.command[0]},
               .name = "other processes",
               .costs = std::move(account.costs)};
  } else if (threads >= (is_full ? 1 : recording::most_threads_kept_apart) &&
             account.tid != account.process.pid) {
    sum_with_other_threads(1);
  }
}

void Ledger::add(Account account) {
  if (account.costs.self.empty()) return;
  summarize_if_needed(account);
  const auto same = std::ranges::find_if(accounts_, [&](const Account& other) {
    return other.process == account.process && other.tid == account.tid &&
           other.is_dumped == account.is_dumped && other.command == account.command;
  });
  same != accounts_.end() ? same->costs.add(account.costs)
                          : accounts_.push_back(std::move(account));
}

void Ledger::mark_dumped(ProcessKey process) {
  for (Account& account : take(process.pid)) {
    account.is_dumped |= account.process == process;
    add(std::move(account));
  }
}

void Ledger::zero(ProcessKey process) {
  std::erase_if(accounts_, [&](const Account& account) {
    return account.process == process && !account.is_dumped;
  });
}

std::vector<Account> Ledger::take(std::optional<uint32_t> pid) {
  const auto taken = std::stable_partition(
      accounts_.begin(), accounts_.end(),
      [&](const Account& account) { return pid && account.process.pid != *pid; });
  std::vector<Account> result(std::make_move_iterator(taken),
                              std::make_move_iterator(accounts_.end()));
  accounts_.erase(taken, accounts_.end());
  return result;
}

}  // namespace tally

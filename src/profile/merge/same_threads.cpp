#include "profile/merge/same_threads.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "base/shell_words.h"

namespace tally {
namespace {

using RowList = std::vector<uint32_t>;

// For each row of a table, the row that stands for it.
class Pairing {
public:
  explicit Pairing(size_t rows) : partner_(rows), is_pool_(rows) {
    std::iota(partner_.begin(), partner_.end(), 0);
  }

  // Takes out of both lists the rows of each key that both have equally often, and pairs them in
  // order. With `pools`, it also takes the other keys that both have.
  void pair(RowList& kept, RowList& others, const auto& key_of, bool pools) {
    std::map<std::string, std::pair<RowList, RowList>> groups;
    for (const uint32_t row : kept) groups[key_of(row)].first.push_back(row);
    for (const uint32_t row : others) groups[key_of(row)].second.push_back(row);
    const auto is_taken = [&](const RowList& ours, const RowList& theirs) {
      return ours.size() == theirs.size() || (pools && !ours.empty() && !theirs.empty());
    };
    for (const auto& [key, group] : groups) {
      const auto& [ours, theirs] = group;
      if (!is_taken(ours, theirs)) continue;
      const bool is_pool = ours.size() != theirs.size();
      for (size_t i = 0; i < theirs.size(); ++i) partner_[theirs[i]] = ours[is_pool ? 0 : i];
      if (!is_pool) continue;
      for (const uint32_t row : ours) partner_[row] = ours[0];
      is_pool_[ours[0]] = true;
    }
    for (RowList* rows : {&kept, &others}) {
      std::erase_if(*rows, [&](uint32_t row) { return std::apply(is_taken, groups[key_of(row)]); });
    }
  }

  uint32_t operator()(uint32_t row) const {
    while (partner_[row] != row) row = partner_[row];
    return row;
  }
  bool is_pool(uint32_t row) const { return is_pool_[row]; }
  bool has_pools() const { return std::ranges::count(is_pool_, true) != 0; }

private:
  RowList partner_;
  std::vector<bool> is_pool_;
};

class ThreadUnion {
public:
  explicit ThreadUnion(Profile& profile)
      : profile_(profile), threads_in_(profile.processes.size()) {
    for (uint32_t row = 0; row < profile.threads.size(); ++row) {
      if (const ProcessId owner = thread(row).process) threads_in_[owner.index].push_back(row);
    }
    for (RowList& rows : threads_in_) {
      std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return place_in_process(row); });
    }
  }

  void add(RunId run) {
    const RowList added = processes_of(run);
    RowList kept = known_;
    RowList others = added;
    const auto rank = [&](uint32_t row) -> std::string {
      return process(row).pid == first_pids_[process(row).run] ? "first " : "later ";
    };
    const auto command = [&](uint32_t row) {
      return rank(row) + command_line(process(row).command);
    };
    const auto name = [&](uint32_t row) {
      return threads_in_[row].empty() ? command(row) : rank(row) + thread(threads_in_[row][0]).name;
    };
    processes_.pair(kept, others, command, false);
    processes_.pair(kept, others, name, true);

    std::map<uint32_t, std::pair<RowList, RowList>> by_process;
    for (const uint32_t row : known_) append(by_process[processes_(row)].first, threads_in_[row]);
    for (const uint32_t row : added) append(by_process[processes_(row)].second, threads_in_[row]);
    for (auto& [row, lists] : by_process) {
      threads_in_[row] = lists.first;
      append(threads_in_[row], lists.second);
      pair_threads(lists.first, lists.second);
      std::erase_if(threads_in_[row], [&](uint32_t one) { return threads_(one) != one; });
    }
    append(known_, added);
    std::erase_if(known_, [&](uint32_t row) { return processes_(row) != row; });
  }

  // Returns whether every row found a partner of its own, or none.
  bool finish() {
    const auto new_processes = keep_partners(profile_.processes, processes_, &Process::pid);
    const auto new_threads = keep_partners(profile_.threads, threads_, &Thread::tid);
    for (ProcessHeap& heap : profile_.heaps) heap.process = new_processes[heap.process.index];
    for (Thread& row : profile_.threads) {
      if (row.process) row.process = new_processes[row.process.index];
    }
    const auto renumber = [&](auto& costs) {
      for (size_t row = 0; row < costs.size(); ++row) {
        if (ThreadId& id = costs.key(row).thread) id = new_threads[id.index];
      }
    };
    renumber(profile_.self_costs);
    renumber(profile_.arcs);
    renumber(profile_.call_sites);
    renumber(profile_.stack_costs);
    renumber(profile_.region_costs);
    const auto follow = [&](ThreadId& id) {
      if (id) id = new_threads[id.index];
    };
    for (DataCost& row : profile_.data_costs) follow(row.thread);
    for (LineTransfer& row : profile_.line_transfers) {
      follow(row.thread);
      follow(row.writer_thread);
    }
    return !processes_.has_pools() && !threads_.has_pools();
  }

private:
  const Process& process(uint32_t row) const { return profile_.processes[{row}]; }
  const Thread& thread(uint32_t row) const { return profile_.threads[{row}]; }
  static void append(RowList& to, const RowList& rows) {
    to.insert(to.end(), rows.begin(), rows.end());
  }

  // The kernel gives out ids in rising order, until they wrap round as these differences do.
  uint32_t place_in_process(uint32_t row) const {
    return thread(row).tid - profile_.processes[thread(row).process].pid;
  }

  RowList processes_of(RunId run) {
    RowList rows;
    for (uint32_t row = 0; row < profile_.processes.size(); ++row) {
      if (process(row).run == run) rows.push_back(row);
    }
    const uint32_t first = first_pids_[run] = rows.empty() ? 0 : process(rows[0]).pid;
    std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return process(row).pid - first; });
    return rows;
  }

  void pair_threads(RowList& kept, RowList& others) {
    const auto name = [&](uint32_t row) { return thread(row).name; };
    const auto role = [&](uint32_t row) {
      return place_in_process(row) == 0 ? "" : " " + name(row);
    };
    threads_.pair(kept, others, role, true);
  }

  // Returns the new id of each old row.
  template <typename Row>
  static std::vector<Id<Row>> keep_partners(Table<Row>& table, const Pairing& partner,
                                            uint32_t Row::*number) {
    Table<Row> old = std::exchange(table, {});
    std::vector<Id<Row>> ids(old.size());
    for (uint32_t row = 0; row < old.size(); ++row) {
      if (partner.is_pool(row)) old[{row}].*number = 0;
      if (partner(row) == row) ids[row] = table.add(std::move(old[{row}]));
    }
    for (uint32_t row = 0; row < old.size(); ++row) ids[row] = ids[partner(row)];
    return ids;
  }

  Profile& profile_;
  std::vector<RowList> threads_in_;
  RowList known_;
  std::map<RunId, uint32_t> first_pids_;
  Pairing processes_{profile_.processes.size()};
  Pairing threads_{profile_.threads.size()};
};

}  // namespace

bool unite_same_threads(Profile& profile, const std::vector<RunId>& runs) {
  ThreadUnion threads(profile);
  for (const RunId run : runs) threads.add(run);
  return threads.finish();
}

}  // namespace tally

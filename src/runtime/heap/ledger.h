#pragma once

// Keeps one process's books. One lock puts all changes in an order, which is what makes the peak
// exact. Stacks are unwound outside it.

#include "runtime/heap/block_table.h"
#include "runtime/heap/link.h"
#include "runtime/heap/threads.h"

namespace tally::heap {

class Ledger {
public:
  // It lies in memory that a fork wipes, so a child starts from zero.
  static bool prepare();
  // Null if this process is not recorded.
  static Ledger* for_thread(Thread& thread) {
    Ledger* const ledger = own_;
    return ledger->serial_ == thread.books_serial && ledger->serial_ != 0 ? ledger : join(thread);
  }
  // Null also if the process has yet to allocate.
  static Ledger* if_open() { return own_->serial_ != 0 ? own_ : nullptr; }

  // These take the open call of the thread, and the frame that it returns to.
  void allocated(Thread& thread, uint64_t address, const FrameState& caller);
  void failed(Thread& thread);
  void mapped(Thread& thread, uint64_t address, const FrameState& caller);

  void released(Thread& thread, uint64_t address, bool is_pool);
  // Once realloc has the block, another thread may be given its address.
  uint32_t set_aside(Thread& thread, uint64_t address, bool is_pool);
  void put_back(Thread& thread, uint32_t block);
  void unmapped(Thread& thread, uint64_t address, uint64_t size);

  // Notes that the process is about to end or exec, and which blocks its runtimes would free.
  void close(Thread& thread);
  // In the copy of the process that runs the clean-up; otherwise null.
  static Ledger* if_cleaning() { return cleaning_; }
  void cleaned(uint64_t address);

private:
  class Lock;

  struct Edge {
    uint64_t place_and_row = 0;  // a site has its thread's row in the upper bits
    Ref caller = 0;
    Ref record = 0;

    uint64_t hash() const { return place_and_row + (uint64_t{caller} << 20) * 0x2545'f491; }
    bool has_key_of(const Edge& edge) const {
      return place_and_row == edge.place_and_row && caller == edge.caller;
    }
    bool is_used() const { return record != 0; }
  };

  struct Mapping {
    uint64_t start;
    uint64_t end;
    Ref site;
  };

  enum class State : uint8_t { unopened, being_opened, open, off };

  static Ledger* join(Thread& thread);
  void open();
  void name_thread(Thread& thread);
  uint64_t tick(uint64_t bytes = 0);
  void review();
  Ref add_record(Edge edge, size_t bytes);
  Site& site_for(Thread& thread, bool is_walked, bool is_mapping);
  void mark_change(Site& site, uint64_t now);
  void count_size(Site& site, uint64_t size);
  uint32_t take_block(uint64_t address, bool is_pool);
  void count_release(uint32_t index);
  void note_regrowth(Thread& thread, const Block& block);
  bool drop_mappings(uint64_t start, uint64_t end);
  bool insert_mapping(const Mapping& mapping);
  bool run_clean_up();

  static Ledger* own_;
  static Ledger* cleaning_;

  uint64_t serial_;  // differs from that of every ancestor; 0 unless it is open
  std::atomic<State> state_;
  uint64_t next_review_;
  Ref unknown_site_;  // for when memory has run out
  Window window_;
  FlatSet<Edge, AtFork::left_behind> edges_;
  BlockTable blocks_;
  List<Mapping, AtFork::left_behind> mappings_;  // by falling address, as Linux hands them out
};

class Ledger::Lock {
public:
  explicit Lock(const Thread& thread) {
    uint32_t holder = 0;
    if (!process().lock.compare_exchange_strong(holder, thread.number, std::memory_order_acquire))
      wait(thread);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { process().lock.store(0, std::memory_order_release); }

private:
  static void wait(const Thread& thread);
};

}  // namespace tally::heap

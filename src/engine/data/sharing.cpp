#include "engine/data/sharing.h"

#include <algorithm>
#include <bit>

#include "engine/support/containers.h"
#include "engine/translate/code_cache.h"

namespace tally::engine {

using namespace recording;

namespace {

// Fewer are the handing over of a thread's own data at its start and end.
constexpr uint8_t fewest_false_returns = 4;

// A thread has the bit for its place here, which it shares with every 64th other.
StableArray<Thread*, 1 << 22> sharers;

// By a line's number: the bits of the threads that may have it.
constexpr uint64_t holder_sets = 1 << 16;
uint64_t* holders;

// All the lines of one entry of a thread's table have the same lock.
struct alignas(data::line_size) LineLock : SpinLock {};
constexpr size_t line_lock_count = 256;
LineLock line_locks[line_lock_count];

SpinLock& lock_of(uint64_t line) { return line_locks[line / data::line_size % line_lock_count]; }
uint64_t& holders_of(uint64_t line) { return holders[line / data::line_size % holder_sets]; }
uint64_t bit_of(const Thread& thread) { return uint64_t{1} << thread.data.place % 64; }

// Visits the threads whose entry for this line has it, or another of its set of holders.
template <typename Visit>
void for_each_holder(uint64_t line, uint64_t skipped_bits, Visit visit) {
  uint64_t& bits = holders_of(line);
  for (uint64_t left = bits & ~skipped_bits; left != 0; left &= left - 1) {
    bool is_held = false;
    for (size_t place = std::countr_zero(left); place < sharers.size(); place += 64) {
      Thread* holder = __atomic_load_n(&sharers[place], __ATOMIC_ACQUIRE);
      const uint64_t held = holder != nullptr ? shared_line(*holder, line).line : 0;
      if (held == 0 || &holders_of(held) != &bits) continue;
      is_held = true;
      visit(*holder, held);
    }
    if (!is_held) bits &= ~(left & -left);
  }
}

template <typename Visit>
void for_each_other_copy(const Thread& thread, uint64_t line, Visit visit) {
  for_each_holder(line, sharers.size() <= 64 ? bit_of(thread) : 0,
                  [&](const Thread& holder, uint64_t held) {
                    if (&holder != &thread && held == line) visit(shared_line(holder, line));
                  });
}

// Ends the writing of the one other thread that may, and returns what it wrote.
uint64_t stop_writer(const Thread& thread, uint64_t line) {
  uint64_t written = 0;
  for_each_other_copy(thread, line, [&](SharedLine& copy) {
    if (copy.permission != Permission::write) return;
    copy.permission = Permission::read;
    copy.has_taken = false;
    written |= __atomic_exchange_n(&copy.written, 0, __ATOMIC_RELAXED);
  });
  return written;
}

// What a thread did before it first lost the line, such as initialising all of it, says nothing
// about what the threads have in common.
Return judge_return(DataLine& line, SharedLine& own, uint64_t bytes) {
  if (!std::exchange(own.has_come_back, true))
    own.used_before_sharing = std::exchange(line.used, 0);
  own.is_taken = false;
  if ((std::exchange(own.written_by_others, 0) & (line.used | bytes)) != 0)
    return {0, 1, &own.writer};
  if (own.false_returns == fewest_false_returns) return {1, 0, &own.writer};
  if (++own.false_returns == fewest_false_returns) return {fewest_false_returns, 0, &own.writer};
  return {};
}

}  // namespace

void join_sharing(Thread& thread) {
  Thread** place = std::find(sharers.begin(), sharers.end(), nullptr);
  if (place == sharers.end()) place = &sharers.add(nullptr);
  thread.data = {.place = static_cast<uint32_t>(place - sharers.begin())};
  __atomic_store_n(place, &thread, __ATOMIC_RELEASE);
}

void leave_sharing(Thread& thread) {
  __atomic_store_n(&sharers[thread.data.place], nullptr, __ATOMIC_SEQ_CST);
  for (const SpinLock& lock : line_locks) lock.wait_until_free();
}

void start_sharing() {
  if (has_threads) return;
  holders = reinterpret_cast<uint64_t*>(reserve(holder_sets * sizeof *holders));
  has_threads = true;
  empty_cache();
}

void drop_sharing_locks() {
  for (SpinLock& lock : line_locks) lock.unlock();
}

Return get_permission(Thread& thread, DataLine& line, uint64_t bytes, const data::Writer* write) {
  SharedLine& own = shared_line(thread, line.tag);
  const Holding holding(lock_of(line.tag));
  if (own.line != line.tag) {
    own.line = line.tag;
    own.written = own.written_by_others = own.used_before_sharing = 0;
    own.is_taken = own.has_come_back = own.has_taken = false;
    own.permission = Permission::none;
    own.false_returns = 0;
  }
  if ((holders_of(line.tag) & bit_of(thread)) == 0)
    __atomic_fetch_or(&holders_of(line.tag), bit_of(thread), __ATOMIC_SEQ_CST);
  if (std::ranges::count(line.owners, unknown_owner) != 0) find_owners(line.tag, line.owners);
  const Permission needed = write != nullptr ? Permission::write : Permission::read;
  if (own.permission >= needed) return {};

  const uint64_t written = stop_writer(thread, line.tag);
  for_each_other_copy(thread, line.tag, [&](SharedLine& copy) {
    if (copy.is_taken) copy.written_by_others |= written;
    if (write == nullptr) return;
    copy.permission = Permission::none;
    copy.writer = *write;
    copy.is_taken = own.has_taken = true;
  });
  own.permission = needed;
  if (write != nullptr) own.written = bytes;
  if (!own.is_taken) return {};
  own.written_by_others |= written;
  thread.data.last_return = thread.ticks;
  // Another thread may replace the writer as soon as the lock is free.
  Return result = judge_return(line, own, bytes);
  if (result.writer != nullptr) result.writer = &(thread.data.writer = own.writer);
  return result;
}

void give_up_line(Thread& thread, DataLine& line) {
  SharedLine& own = shared_line(thread, line.tag);
  if (own.line != line.tag) return;
  line.used |= own.used_before_sharing;
  const Holding holding(lock_of(line.tag));
  if (own.has_taken) {
    for_each_other_copy(thread, line.tag,
                        [&](SharedLine& copy) { copy.written_by_others |= own.written; });
  }
  own.line = 0;
  own.permission = Permission::none;
}

void forget_owners(Thread& thread, uint64_t start, uint64_t end) {
  start = align_down(start, data::line_size);
  const auto forget = [&](const Thread& holder, uint64_t line) {
    DataLine& entry = data_line(holder, line);
    if (start <= entry.tag && entry.tag < end) entry.forget_owners();
  };
  const uint64_t entries = has_threads ? holder_sets : data_area::lines;
  const uint64_t last = std::min(end, start + entries * data::line_size);
  if (has_threads) std::atomic_thread_fence(std::memory_order_seq_cst);
  for (uint64_t line = start; line < last; line += data::line_size) {
    if (!has_threads) {
      forget(thread, line);
    } else if (holders_of(line) != 0) {
      const Holding holding(lock_of(line));
      for_each_holder(line, 0, forget);
    }
  }
}

void offer_turn(Thread& thread) {
  constexpr uint64_t usual_turn = 40'000;  // ticks
  if (thread.ticks - thread.data.last_turn < usual_turn &&
      thread.ticks - thread.data.last_return >= usual_turn)
    return;
  // On a busy machine the turn goes to another program, for a whole slice of time. Once that has
  // happened often, the thread waits as long again before it offers the next.
  constexpr uint64_t slow_turn = 1'000'000;  // cycles
  static constinit std::atomic<int> slow_turns_left = 200;
  const uint64_t before = __builtin_ia32_rdtsc();
  if (before < thread.data.no_turn_until) return;
  thread.data.last_turn = thread.ticks;
  system_call(SYS_sched_yield);
  const uint64_t after = __builtin_ia32_rdtsc();
  if (after - before < slow_turn) return;
  if (slow_turns_left > 0) {
    --slow_turns_left;
  } else {
    thread.data.no_turn_until = after + (after - before);
  }
}

}  // namespace tally::engine

#pragma once

// The recorder's link to tally.

#include <span>
#include <utility>

#include "freestanding/system.h"
#include "recording/heap/books.h"
#include "recording/heap/session.h"

namespace tally::heap {

using namespace freestanding;

// Both are above the recorder's image, where they have room to grow.
constexpr uint64_t session_address = quiet_addresses + (uint64_t{17} << 30);
constexpr uint64_t window_address = quiet_addresses + (uint64_t{18} << 30);

inline Session& session() { return *pointer<Session>(session_address); }
inline Process& process() { return *pointer<Process>(window_address); }
template <typename Record>
Record& at(Ref ref) {
  return *pointer<Record>(window_address + ref * unit);
}
inline Ref ref_of(const void* record) {
  return static_cast<Ref>((address_of(record) - window_address) / unit);
}

inline uint64_t session_time() { return session().nanoseconds_at(processor::read_ticks()); }

bool attach_to_session(const char* path);
bool is_tally_gone();
// Whether this process's ids mean something else to tally.
bool is_in_foreign_namespace();

// One question to tally. Signals wait for as long as it lives.
class Question {
public:
  explicit Question(Request request);
  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;
  ~Question();

  // False if tally is out of reach.
  explicit operator bool() const { return mailbox_ != nullptr; }
  Mailbox* operator->() const { return mailbox_; }
  bool ask();

private:
  SignalsHeld held_;
  Mailbox* mailbox_ = nullptr;
};

// This process's part of tally's memory. Only what is in use is mapped, since that counts against
// RLIMIT_AS.
class Window {
public:
  // Starts a new Process. A forked child does not inherit the mapping.
  bool open(bool is_forked);
  // Zeroed memory, or none.
  Ref claim(size_t bytes);
  void advise(int advice) const { system_call(SYS_madvise, window_address, mapped_, advice); }

  template <typename Row>
  bool append(ChunkList& list, const Row& row) {
    if (list.last == 0 || at<Chunk<Row>>(list.last).count == Chunk<Row>::capacity) {
      Ref& next = list.last == 0 ? list.first : at<Chunk<Row>>(list.last).next;
      if (next == 0 && (next = claim(sizeof(Chunk<Row>))) == 0) return false;
      list.last = next;
    }
    auto& chunk = at<Chunk<Row>>(list.last);
    chunk.rows[chunk.count] = row;
    std::atomic_signal_fence(std::memory_order_release);
    ++chunk.count;
    return true;
  }

  // The chunks are kept for use again.
  template <typename Row, typename Test>
  void keep_rows(ChunkList& list, Test test) {
    list.last = 0;
    for (Ref next = list.first; next != 0; next = at<Chunk<Row>>(next).next) {
      auto& chunk = at<Chunk<Row>>(next);
      for (const Row& row : std::span(chunk.rows, std::exchange(chunk.count, 0))) {
        if (test(row)) append(list, row);
      }
    }
  }

private:
  bool grow(size_t size);

  size_t mapped_ = 0;
};

}  // namespace tally::heap

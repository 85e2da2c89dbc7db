#pragma once

#include "recording/meter/layout.h"

namespace tally::meter {

// A group of counters on one thread. Its descriptors are in the upper half of the program's range,
// and each is checked before use, since the program may close it and use the number again.
class ThreadCounters {
public:
  // Counts the calling thread. It opens all of at most `most_counters`, or none.
  bool open(const CounterCode* codes, size_t count);
  // Fills in a reading, but for its ticks.
  bool read(uint64_t* reading) const;
  size_t size() const { return count_; }
  void close();

  // Adds these counters to a list, and closes those on it whose threads have ended.
  void close_after_thread(ThreadCounters*& list);

private:
  bool owns(size_t index) const;
  void push_onto(ThreadCounters*& list);

  ThreadCounters* next_ = nullptr;
  long tid_ = 0;
  size_t count_ = 0;
  int descriptors_[most_counters] = {};
  uint64_t ids_[most_counters] = {};
};

}  // namespace tally::meter

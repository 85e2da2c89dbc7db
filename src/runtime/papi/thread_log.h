#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "runtime/papi/settings.h"

namespace tally::papi {

// The time-stamp counter, nanoseconds, and then each event. An event that is unknown has none.
using Values = std::vector<std::optional<uint64_t>>;
constexpr size_t clock_count = 2;

// As in PAPI, each entry into a region is a record of its own.
struct RegionEntry {
  std::string name;
  long parent = -1;
  std::vector<Values> reads;
  Values total;  // empty while it is open
};

// The regions of one thread. Its functions return PAPI's codes.
class ThreadLog {
public:
  explicit ThreadLog(const Settings& settings) : settings_(settings) {}

  int begin(const char* name);
  int read(const char* name);
  int end(const char* name);
  int stop();

  const std::deque<RegionEntry>& entries() const { return entries_; }

private:
  struct Reading {
    uint64_t ticks = 0;
    uint64_t nanoseconds = 0;
    Counters::Reading counts;
  };
  struct OpenRegion {
    size_t entry;
    Reading start;
  };

  static void read_clocks(Reading& reading);
  Values growth_since(const Reading& start);
  std::vector<OpenRegion>::iterator find_open(const char* name, const char* call);

  const Settings& settings_;
  std::optional<Counters> counters_;
  Counters::Reading first_;
  Reading latest_;
  std::vector<OpenRegion> open_;
  std::deque<RegionEntry> entries_;
  bool has_warned_ = false;
};

}  // namespace tally::papi

#pragma once

// Turns the windows in which processes kept their books into one profile.

#include <unordered_map>

#include "collect/collected.h"
#include "collect/heap/heap_modules.h"
#include "profile/profile_builder.h"
#include "recording/heap/books.h"

namespace tally {

class HeapBooks {
public:
  // What tally has seen of a process from outside.
  struct Observed {
    uint64_t end_time = 0;
    uint64_t peak_resident = 0;
    bool is_running = false;
  };

  HeapBooks(const HeapModules& modules, HeapClock clock);
  HeapBooks(const HeapBooks& other);
  HeapBooks& operator=(const HeapBooks&) = delete;

  void add(std::string_view window, const Observed& observed);
  Collected finish() &&;

private:
  class ProcessReader;

  LocationId location_of(uint64_t place);

  struct State {
    Profile profile;
    std::unordered_map<uint64_t, LocationId> locations;  // by place
    std::map<std::string, ThreadId> summed_programs;
    uint64_t largest_peak = 0;
    uint64_t summed_processes = 0;
    uint64_t unfinished_processes = 0;
    uint64_t uncleaned_processes = 0;
    uint64_t damaged_processes = 0;
    uint64_t failed_calls = 0;
    uint64_t largest_failed = 0;
    uint64_t missed_calls = 0;
  };

  const HeapModules& modules_;
  HeapClock clock_;
  State state_;
  ProfileBuilder builder_{state_.profile};
};

}  // namespace tally

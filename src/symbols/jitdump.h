#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "symbols/perf_map.h"

namespace tally {

// Whether a mapped file is a process's jit-PID.dump, which it maps to say where that is.
bool is_jitdump_path(std::string_view path);

// What a jitdump file says of generated code: as a perf map, but with the time, by CLOCK_MONOTONIC,
// at which each function came to its address.
class Jitdump {
public:
  // Takes the next bytes of the file, and returns how many of them were whole records.
  size_t add_records(std::string_view bytes);

  bool has_times() const { return has_times_; }
  // Whether all code that was there by `time` is known.
  bool is_known_until(uint64_t time) const;

  // The function at the address between two times: "new or old" if it changed in between, or may
  // have, since an earlier call had a later `last`.
  std::optional<Function> function_at(uint64_t address, uint64_t first, uint64_t last);

private:
  struct Arrival {
    uint64_t time = 0;  // never below that of the one before
    uint64_t start = 0;
    uint64_t size = 0;
    std::string name;
  };

  void add_record(uint32_t kind, uint64_t time, std::string_view body);

  bool has_header_ = false;
  bool has_times_ = false;
  std::vector<Arrival> arrivals_;
  std::unordered_map<uint64_t, size_t> arrival_of_code_;  // by the runtime's number for it
  PerfMap map_;  // has a line for each of the first arrivals
};

}  // namespace tally

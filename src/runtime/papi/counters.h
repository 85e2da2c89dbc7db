#pragma once

#include <optional>
#include <vector>

#include "recording/events/kernel_groups.h"
#include "recording/region_requests.h"
#include "runtime/meter/thread_counters.h"

namespace tally::papi {

// An event, and who counts it: the kernel or, under `tally count` and `tally sim`, the engine.
struct CountedEvent {
  EventRecipe recipe;
  std::vector<int> engine_weights;  // for each of the EngineTotals; empty for the kernel

  // Nothing if there is no such event, or it cannot be counted here. `domain` is PAPI's.
  static std::optional<CountedEvent> find(const std::string& spelling, int domain);
};

bool is_under_engine();

// Some events of one thread, read together. Reading takes the same instructions every time.
class Counters {
public:
  struct Reading {
    struct Group {
      std::vector<uint64_t> replies;
      bool is_valid = false;
    };
    std::vector<Group> groups;
    EngineTotals engine{};
  };

  // If they are multiplexed, each takes its own turn on the hardware.
  Counters(std::vector<CountedEvent> events, bool is_multiplexed);
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  bool is_open() const { return is_open_; }
  // Whether each group of them gets a turn on the hardware.
  static bool can_run(const std::vector<CountedEvent>& events, bool is_multiplexed);
  bool uses_engine() const { return uses_engine_; }
  Reading blank_reading() const;
  // The engine's figures are taken last at the start of a stretch, and first at its end.
  void take_at_start(Reading& reading) const;
  void take_at_end(Reading& reading) const;
  // Nothing if its counter was lost, or never ran.
  std::optional<uint64_t> growth(size_t event, const Reading& start, const Reading& end) const;

private:
  struct Place {
    size_t group = 0;
    size_t index = 0;
  };
  struct Group {
    std::vector<EventRecipe> events;
    std::vector<KernelGroup> parts;
    std::vector<meter::ThreadCounters> counters;  // of each part
    mutable std::vector<uint64_t> growth;
  };

  static std::vector<Group> plan(const std::vector<CountedEvent>& events, bool is_multiplexed,
                                 std::vector<Place>& places);
  void read_kernel(Reading& reading) const;

  std::vector<CountedEvent> events_;
  std::vector<Place> places_;
  std::vector<Group> groups_;
  bool is_open_ = true;
  bool uses_engine_ = false;
};

}  // namespace tally::papi

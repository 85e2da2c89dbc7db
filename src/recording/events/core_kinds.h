#pragma once

#include <sched.h>

#include <cstdint>
#include <string>
#include <vector>

#include "recording/events/counter_code.h"

namespace tally {

// A hybrid processor has a PMU for each kind of core, and a counter runs only on its PMU's cores.
struct CoreKind {
  std::string name;  // of the PMU, such as "cpu_atom"
  uint32_t type = 0;
  cpu_set_t cpus{};

  // Whether the code has a meaning for this PMU.
  bool takes(const CounterCode& code) const;
  // The same code, for this PMU alone.
  CounterCode own(CounterCode code) const;
};

// Empty unless there are several, and the kernel lets an event choose among them.
const std::vector<CoreKind>& core_kinds();

// Whether the code is for a core's counters, rather than for software or another device.
bool is_for_cores(const CounterCode& code);

}  // namespace tally

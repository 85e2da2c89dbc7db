#pragma once

// What sysfs says of the PMUs.

#include <sched.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

constexpr std::string_view pmu_folder = "/sys/bus/event_source/devices/";

// Empty if there is no such file.
std::string first_line(const std::string& path);
// A leading "0x" overrules the base.
std::optional<uint64_t> whole_number(std::string_view text, int base);

struct CorePmu {
  std::string name;
  uint32_t type = 0;
  cpu_set_t cpus{};  // none for "cpu", which has all
  bool has_slots = false;
};

// Sorted by type, which puts Intel's performance cores first.
const std::vector<CorePmu>& core_pmus();

}  // namespace tally

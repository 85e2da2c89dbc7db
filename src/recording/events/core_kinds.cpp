#include "recording/events/core_kinds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "recording/events/pmu_files.h"

namespace tally {
namespace {

bool is_generic(const CounterCode& code) {
  return code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE;
}

// Arm's driver takes a PMU in a generic event only since Linux 6.6.
bool can_be_chosen(const CoreKind& kind) {
  perf_event_attr attributes{};
  kind.own({.config = PERF_COUNT_HW_CPU_CYCLES, .exclude_kernel = true}).apply_to(attributes);
  attributes.disabled = 1;
  const long event = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (event < 0) return errno != ENOENT;
  close(static_cast<int>(event));
  return true;
}

}  // namespace

bool CoreKind::takes(const CounterCode& code) const {
  return is_generic(code) || code.is_for_any_core || code.type == type;
}

CounterCode CoreKind::own(CounterCode code) const {
  constexpr unsigned pmu_shift = 32;  // PERF_PMU_TYPE_SHIFT, which older headers lack
  if (is_generic(code)) {
    code.config |= uint64_t{type} << pmu_shift;
  } else {
    code.type = type;
  }
  return code;
}

const std::vector<CoreKind>& core_kinds() {
  static const std::vector<CoreKind> kinds = [] {
    std::vector<CoreKind> found;
    for (const CorePmu& pmu : core_pmus()) {
      if (CPU_COUNT(&pmu.cpus) > 0) found.push_back({pmu.name, pmu.type, pmu.cpus});
    }
    if (found.size() < 2 || !std::ranges::all_of(found, can_be_chosen)) found.clear();
    return found;
  }();
  return kinds;
}

bool is_for_cores(const CounterCode& code) {
  if (is_generic(code) || code.type == PERF_TYPE_RAW) return true;
  return code.type >= PERF_TYPE_MAX &&
         std::ranges::count(core_pmus(), code.type, &CorePmu::type) > 0;
}

}  // namespace tally

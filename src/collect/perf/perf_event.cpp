#include "collect/perf/perf_event.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

std::string explain_denial(int error) {
  if (error != EACCES && prctl(PR_GET_SECCOMP) > 0) {
    return "a seccomp filter blocks perf_event_open; in Docker, add --cap-add PERFMON";
  }
  const auto level = read_kernel_file("/proc/sys/kernel/perf_event_paranoid");
  if (!level) return "this kernel has no perf_event_open";
  return fmt::format(
      "permission denied with kernel.perf_event_paranoid={}; run as root, or lower it with sysctl "
      "(2 allows your own programs, 1 their time in the kernel, 0 the whole system)",
      trim(*level));
}

}  // namespace

std::optional<PerfEvent> PerfEvent::open(perf_event_attr attributes, const PerfTarget& target,
                                         const PerfEvent* group_leader) {
  attributes.size = sizeof attributes;
  const bool by_cgroup = target.cgroup >= 0;
  const long descriptor =
      syscall(SYS_perf_event_open, &attributes, by_cgroup ? target.cgroup : target.thread,
              target.cpu, group_leader != nullptr ? group_leader->descriptor() : -1,
              PERF_FLAG_FD_CLOEXEC | (by_cgroup ? PERF_FLAG_PID_CGROUP : 0));
  if (descriptor < 0) return std::nullopt;
  return PerfEvent(static_cast<int>(descriptor));
}

void PerfEvent::enable() const {
  if (ioctl(descriptor(), PERF_EVENT_IOC_ENABLE, 0) != 0) fail_with_errno("perf event", "enable");
}

void PerfEvent::disable() const {
  if (ioctl(descriptor(), PERF_EVENT_IOC_DISABLE, 0) != 0) fail_with_errno("perf event", "disable");
}

std::span<uint64_t> PerfEvent::read(std::span<uint64_t> words) const {
  const ssize_t size = TEMP_FAILURE_RETRY(::read(descriptor(), words.data(), words.size_bytes()));
  if (size < 0) fail_with_errno("perf event", "read");
  return words.first(static_cast<size_t>(size) / sizeof(uint64_t));
}

bool perf_events_are_allowed() {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  return PerfEvent::open(attributes).has_value();
}

std::string explain_perf_refusal(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
      return explain_denial(error);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      return "this machine does not have the event (many virtual machines have no counters)";
    case ESRCH:
      return "no such process";
    case EMFILE:
      return "too many open files; raise the limit with 'ulimit -n'";
    default:
      return std::strerror(error);
  }
}

std::vector<int> online_cpus() {
  std::vector<int> cpus;
  const std::string list = read_kernel_file("/sys/devices/system/cpu/online").value_or("");
  for (const std::string_view range : split(trim(list), ',')) {
    const auto ends = split(range, '-');
    const auto first = ends.empty() ? std::nullopt : parse_unsigned(ends.front());
    if (!first) continue;
    const uint64_t last = parse_unsigned(ends.back()).value_or(*first);
    for (uint64_t cpu = *first; cpu <= last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  if (cpus.empty()) {
    cpus.resize(static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
    std::iota(cpus.begin(), cpus.end(), 0);
  }
  return cpus;
}

DescriptorAllowance::DescriptorAllowance() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  previous_ = std::exchange(limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

void DescriptorAllowance::restore() const {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = previous_;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace tally

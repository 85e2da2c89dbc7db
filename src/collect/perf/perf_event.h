#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"

namespace tally {

// What an event watches: one thread, or everything on one CPU, perhaps only within a cgroup.
//
// To follow a program from its first instruction, open the event on this thread (the default) with
// `disabled`, `inherit` and `enable_on_exec` set, and then start the program.
struct PerfTarget {
  static constexpr pid_t this_thread = 0;
  static constexpr pid_t every_thread = -1;
  static constexpr int every_cpu = -1;

  pid_t thread = this_thread;
  int cpu = every_cpu;
  int cgroup = -1;  // a descriptor of its folder; takes the place of `thread`
};

// An open event of perf_event_open. Its descriptor is closed on exec.
class PerfEvent {
public:
  // Gives nothing, with the cause in errno, if the kernel refuses. Fills in `attributes.size`.
  static std::optional<PerfEvent> open(perf_event_attr attributes, const PerfTarget& target = {},
                                       const PerfEvent* group_leader = nullptr);

  int descriptor() const { return descriptor_.get(); }

  // These also reach the copies that threads and children have inherited.
  void enable() const;
  void disable() const;

  // Reads the counts, laid out as `read_format` says, and returns the words that were filled.
  std::span<uint64_t> read(std::span<uint64_t> words) const;

private:
  explicit PerfEvent(int descriptor) : descriptor_(descriptor) {}

  Descriptor descriptor_;
};

// Whether this process may open even the simplest event on itself. If not, errno has the cause.
bool perf_events_are_allowed();

// Why perf_event_open failed with `error` and what to do about it, as the end of a message.
std::string explain_perf_refusal(int error);

std::vector<int> online_cpus();

// Raises the limit on open descriptors as far as it goes, since there is one per event, thread and
// CPU. A program started afterwards would inherit the raised limit, so call restore() in the child.
class DescriptorAllowance {
public:
  DescriptorAllowance();
  DescriptorAllowance(const DescriptorAllowance&) = delete;
  DescriptorAllowance& operator=(const DescriptorAllowance&) = delete;
  ~DescriptorAllowance() { restore(); }

  void restore() const;

private:
  uint64_t previous_ = 0;
};

}  // namespace tally

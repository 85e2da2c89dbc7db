#pragma once

#include <cstdint>
#include <vector>

#include "collect/perf/perf_event.h"
#include "collect/perf/ring_buffer.h"
#include "collect/sample/sampler.h"
#include "recording/events/kernel_groups.h"

namespace tally {

// The kernel's side of the perf sampler: an event for each thread and CPU, and their buffers.
// Changes to processes have buffers of their own, so that a flood of samples cannot lose one.
class SamplingEvents {
public:
  struct Totals {
    uint64_t count = 0;
    uint64_t cpu_time = 0;
    uint64_t lost_samples = 0;  // zero on kernels before 6.0
  };

  // Throws if the kernel refuses. A command is sampled from its exec, and the rest from start().
  SamplingEvents(const SampleOptions& options, const EventRecipe& event);

  void start() const;
  Totals stop() const;

  std::vector<RingBuffer>& sample_buffers() { return sample_buffers_; }
  std::vector<RingBuffer>& change_buffers() { return change_buffers_; }
  const perf_event_attr& attributes() const { return attributes_; }
  // The kinds of core that lack the event, and so are not sampled.
  std::vector<std::string> unsampled_cores() const;
  bool may_miss_threads() const { return may_miss_threads_; }

private:
  // How some CPUs count the event.
  struct Counter {
    const CoreKind* cores = nullptr;  // null for all
    CounterCode code;
    uint8_t precision = 0;

    bool serves(int cpu) const { return cores == nullptr || CPU_ISSET(cpu, &cores->cpus); }
  };

  perf_event_attr attributes_for(const Counter& counter) const;
  void choose_counters(const EventRecipe& event, PerfTarget target);
  void open_buffers();
  bool open_buffers(size_t sample_bytes, size_t change_bytes);
  int settle_attributes(const EventRecipe& event, Counter& counter, PerfTarget target);
  void open_on(PerfTarget target);
  void attach(pid_t process);
  [[noreturn]] void refuse(int error) const;

  const SampleOptions& options_;
  std::vector<int> cpus_ = online_cpus();
  perf_event_attr attributes_{};
  perf_event_attr change_attributes_{};
  std::vector<Counter> counters_;
  std::vector<RingBuffer> sample_buffers_;
  std::vector<RingBuffer> change_buffers_;
  std::vector<PerfEvent> sample_events_;
  std::vector<PerfEvent> change_events_;
  bool may_miss_threads_ = false;
};

}  // namespace tally

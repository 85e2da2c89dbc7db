#pragma once

// The layouts in which the kernel reports to the sampler.

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collect/perf/ring_buffer.h"
#include "collect/sample/process_table.h"
#include "unwind/registers.h"

namespace tally {

// Every event of the sampler asks for these, and its samples for some more.
constexpr uint64_t record_identity = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

struct PerfSample {
  Task task;
  uint64_t time = 0;
  std::optional<uint64_t> period;
  bool in_kernel = false;
  std::vector<uint64_t> kernel_frames;
  std::vector<uint64_t> linked_returns;        // in user space, by frame pointers
  std::optional<unwind::Registers> registers;  // of user space
  std::string_view stack;                      // from the stack pointer on
};

struct TaskRecord {
  Task task;
  Task parent;
};

struct NameRecord {
  Task task;
  std::string name;
  bool is_exec = false;
};

struct MappingRecord {
  pid_t process = 0;
  MappedCode code;
};

// These read the oldest record of the buffer, whose header is given.
uint64_t time_of_record(const RingBuffer& buffer, const perf_event_header& header);
PerfSample read_sample(RingBuffer& buffer, const perf_event_header& header, uint64_t sample_type);
TaskRecord read_task_record(const RingBuffer& buffer);
NameRecord read_name_record(RingBuffer& buffer, const perf_event_header& header);
MappingRecord read_mapping_record(RingBuffer& buffer, const perf_event_header& header);
uint64_t read_lost_count(const RingBuffer& buffer);

}  // namespace tally

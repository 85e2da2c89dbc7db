#pragma once

// The layouts in which the kernel reports perf events, to the sampler or into a perf.data file.

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/reader.h"
#include "collect/sample/process_table.h"
#include "unwind/registers.h"

namespace tally {

// Every event of the sampler asks for these, and its samples for some more.
constexpr uint64_t record_identity = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

struct PerfRecord {
  perf_event_header header;
  Reader body;
};

struct CounterReading {
  uint64_t value = 0;
  uint64_t id = 0;
};

struct PerfSample {
  Task task;
  uint64_t time = 0;
  uint64_t address = 0;
  std::optional<uint64_t> period;
  bool in_kernel = false;
  std::vector<CounterReading> readings;
  std::vector<uint64_t> kernel_frames;
  std::optional<uint64_t> user_address;        // where the call chain enters user space
  std::vector<uint64_t> linked_returns;        // from there on, by frame pointers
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

// `event` says which fields there are. A time or an id that is not among them is 0.
uint64_t time_of_record(const PerfRecord& record, const perf_event_attr& event);
uint64_t event_id_of_record(const PerfRecord& record, const perf_event_attr& event);
PerfSample read_sample(PerfRecord record, const perf_event_attr& event);

TaskRecord read_task_record(PerfRecord record);
NameRecord read_name_record(PerfRecord record);
MappingRecord read_mapping_record(PerfRecord record);
uint64_t read_lost_count(PerfRecord record);

}  // namespace tally

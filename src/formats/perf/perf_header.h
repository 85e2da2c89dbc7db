#pragma once

// What a perf.data file says of its recording: in its header and the sections after the records or,
// in the form that perf writes to a pipe, in records of perf's own.

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "collect/sample/perf_records.h"

namespace tally {

struct RecordedEvent {
  perf_event_attr attributes{};
  std::string name;  // as perf prints it; empty if the file does not say
};

class PerfHeader {
public:
  // Throws if no record could be read.
  PerfHeader(std::string_view path, std::string_view bytes);

  // Takes in one of perf's own records, if it is about the recording.
  void add(PerfRecord record);

  // The index of the event that a record of the kernel's belongs to.
  size_t event_of(const PerfRecord& record) const;
  std::optional<size_t> event_with_id(uint64_t id) const;

  Reader records;
  bool is_cut = false;
  std::vector<RecordedEvent> events;
  std::map<std::string, std::string> build_ids;  // by path
  std::vector<std::string> command;              // perf's own
  std::string architecture;
  std::string processor;

private:
  void add_event(std::string_view attributes, Reader ids);
  void add_feature(uint64_t feature, Reader contents);
  void add_build_id(PerfRecord record);
  void add_event_names(Reader contents);

  std::unordered_map<uint64_t, size_t> events_by_id_;
};

// Throws if it is cut short or malformed.
PerfRecord read_perf_record(Reader& records);

}  // namespace tally

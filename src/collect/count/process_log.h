#pragma once

#include <string>
#include <vector>

#include "collect/count/shared_session.h"
#include "recording/count_log.h"

namespace tally {

// The log of one process, with those of the processes that it was forked from.
class ProcessLog {
public:
  ProcessLog(const SharedSession& session, uint32_t extent, Mapped<recording::LogHeader> header,
             std::shared_ptr<ProcessLog> parent, uint32_t generated_module);
  ProcessLog(const ProcessLog&) = delete;
  ProcessLog& operator=(const ProcessLog&) = delete;
  ~ProcessLog();

  // For a process that may go on writing after tally has stopped reading.
  void keep_contents();
  uint32_t generated_module() const { return generated_module_; }
  std::vector<std::string> command() const;

  // Calls `visit` with the header of each record, oldest first, until it returns false.
  template <typename Visit>
  void for_each_record(Visit visit) const {
    for (const std::string_view part : parts()) {
      for (size_t offset = sizeof(recording::LogHeader); offset < part.size();) {
        const auto& header =
            *reinterpret_cast<const recording::RecordHeader*>(part.data() + offset);
        if (header.size == 0 || header.size > part.size() - offset || !visit(header)) return;
        offset += header.size;
      }
    }
  }

private:
  std::vector<std::string_view> parts() const;

  const SharedSession& session_;
  uint32_t extent_;
  Mapped<recording::LogHeader> header_;
  std::shared_ptr<ProcessLog> parent_;
  uint32_t generated_module_;
  bool keeps_contents_ = false;
};

template <typename Record>
const Record& record_of(const recording::RecordHeader& header) {
  return *reinterpret_cast<const Record*>(&header);
}

}  // namespace tally

#pragma once

#include <string>
#include <vector>

#include "collect/count/log_index.h"
#include "collect/count/shared_session.h"

namespace tally {

// The log of one process, with those that it continues.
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
  // Of the records so far.
  const LogIndex& index();

private:
  // The records up to a place in this log.
  struct Prefix {
    LogIndex index;
    size_t size = 0;  // 0 until it has those of the earlier logs
  };
  std::string_view records_up_to(uint64_t size) const;
  void advance(Prefix& prefix, uint64_t size) const;

  const SharedSession& session_;
  uint32_t extent_;
  Mapped<recording::LogHeader> header_;
  std::shared_ptr<ProcessLog> parent_;
  uint32_t generated_module_;
  bool keeps_contents_ = false;
  Prefix whole_;
  Prefix inherited_;  // by the latest log that continues this one, and likely by the next
};

}  // namespace tally

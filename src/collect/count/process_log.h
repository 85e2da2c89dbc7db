#pragma once

#include <string>
#include <vector>

#include "collect/count/log_index.h"
#include "collect/count/shared_session.h"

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
  // Of the records so far.
  const LogIndex& index();

private:
  std::vector<std::string_view> parts() const;

  const SharedSession& session_;
  uint32_t extent_;
  Mapped<recording::LogHeader> header_;
  std::shared_ptr<ProcessLog> parent_;
  uint32_t generated_module_;
  bool keeps_contents_ = false;
  LogIndex index_{generated_module_};
  size_t indexed_parts_ = 0;
  size_t indexed_size_ = sizeof(recording::LogHeader);  // of the part after those
};

}  // namespace tally

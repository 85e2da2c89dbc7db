#include "collect/count/process_log.h"

#include <algorithm>

#include "base/text.h"

namespace tally {

using namespace recording;

ProcessLog::ProcessLog(const SharedSession& session, uint32_t extent, Mapped<LogHeader> header,
                       std::shared_ptr<ProcessLog> parent, uint32_t generated_module)
    : session_(session),
      extent_(extent),
      header_(std::move(header)),
      parent_(std::move(parent)),
      generated_module_(generated_module) {}

ProcessLog::~ProcessLog() {
  if (!keeps_contents_) session_.free_extent(extent_);
}

void ProcessLog::keep_contents() { keeps_contents_ = true; }

std::vector<std::string_view> ProcessLog::parts() const {
  std::vector<std::string_view> parts;
  uint64_t size = header_->size;
  for (const ProcessLog* log = this; log != nullptr; log = log->parent_.get()) {
    parts.emplace_back(reinterpret_cast<const char*>(log->header_.get()),
                       std::min(size, session_->settings.log_size()));
    size = log->header_->parent_size;
  }
  std::ranges::reverse(parts);
  return parts;
}

std::vector<std::string> ProcessLog::command() const {
  std::vector<std::string> words;
  for_each_record([&](const RecordHeader& header) {
    const auto& record = record_of<CommandRecord>(header);
    if (header.kind != RecordKind::command || record.text_size == 0 ||
        record.text_size > header.size)
      return false;
    for (const auto word :
         split({reinterpret_cast<const char*>(&record + 1), record.text_size - 1}, '\0')) {
      words.emplace_back(word);
    }
    return false;
  });
  return words;
}

}  // namespace tally

#include "collect/count/process_log.h"

#include <algorithm>

#include "base/text.h"

namespace tally {

using namespace recording;

namespace {

// Null at the end.
const RecordHeader* record_at(std::string_view part, size_t offset) {
  if (offset >= part.size()) return nullptr;
  const auto* header = reinterpret_cast<const RecordHeader*>(part.data() + offset);
  return header->size != 0 && header->size <= part.size() - offset ? header : nullptr;
}

}  // namespace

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

const LogIndex& ProcessLog::index() {
  const std::vector<std::string_view> all = parts();
  while (true) {
    while (const RecordHeader* header = record_at(all[indexed_parts_], indexed_size_)) {
      index_.add(*header);
      indexed_size_ += header->size;
    }
    if (indexed_parts_ + 1 == all.size()) return index_;
    ++indexed_parts_;
    indexed_size_ = sizeof(LogHeader);
  }
}

std::vector<std::string> ProcessLog::command() const {
  const RecordHeader* header = record_at(parts().front(), sizeof(LogHeader));
  if (header == nullptr || header->kind != RecordKind::command) return {};
  const auto& record = record_of<CommandRecord>(*header);
  if (record.text_size == 0 || record.text_size > header->size) return {};
  const auto words =
      split({reinterpret_cast<const char*>(&record + 1), record.text_size - 1}, '\0');
  return {words.begin(), words.end()};
}

}  // namespace tally

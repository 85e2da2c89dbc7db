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
  if (!keeps_contents_ && !header_->is_saved) session_.free_extent(extent_);
}

void ProcessLog::keep_contents() { keeps_contents_ = true; }

std::string_view ProcessLog::records_up_to(uint64_t size) const {
  return {reinterpret_cast<const char*>(header_.get()),
          std::min(size, session_->settings.log_size())};
}

void ProcessLog::advance(Prefix& prefix, uint64_t size) const {
  if (prefix.size == 0 || prefix.size > size) {
    if (parent_) parent_->advance(parent_->inherited_, header_->origin.parent_size);
    prefix = {parent_ ? parent_->inherited_.index : LogIndex(), sizeof(LogHeader)};
    prefix.index.generated_module = generated_module_;
  }
  const std::string_view records = records_up_to(size);
  while (const RecordHeader* header = record_at(records, prefix.size)) {
    prefix.index.add(*header);
    prefix.size += header->size;
  }
}

const LogIndex& ProcessLog::index() {
  advance(whole_, header_->size);
  return whole_.index;
}

std::vector<std::string> ProcessLog::command() const {
  if (parent_ && !header_->origin.starts_program) return parent_->command();
  const RecordHeader* header = record_at(records_up_to(header_->size), sizeof(LogHeader));
  if (header == nullptr || header->kind != RecordKind::command) return {};
  const auto& record = record_of<CommandRecord>(*header);
  if (record.text_size == 0 || record.text_size > header->size) return {};
  const auto words =
      split({reinterpret_cast<const char*>(&record + 1), record.text_size - 1}, '\0');
  return {words.begin(), words.end()};
}

}  // namespace tally

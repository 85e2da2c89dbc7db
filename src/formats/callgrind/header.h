#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "profile/profile.h"

namespace tally::callgrind {

// Reads the "key: value" lines of a file's parts into the profile.
class HeaderReader {
public:
  HeaderReader(Profile& profile, const LineReader& lines);

  void read(std::string_view key, std::string_view value);
  // The thread of the part that is being read.
  ThreadId thread();
  // Settles the events' accuracy, and checks that the file was whole.
  void finish();

  // What each number at the start of a cost line is.
  enum class Column : uint8_t { address, line, other };
  const std::vector<Column>& columns() const { return columns_; }

  // Whether names may end in "'2" for recursion and "'caller" for contexts.
  bool has_name_suffixes() const { return is_from_callgrind_ || is_from_tally_; }
  // Cachegrind names the file of each line, and not that of its function.
  bool is_cachegrind() const { return has_description_ && !has_callgrind_header_; }

private:
  void read_events(std::string_view names);
  void read_description(std::string_view text);
  void read_totals(std::string_view numbers);
  uint32_t read_id(std::string_view value) const;
  Run& run() { return *profile_.runs.begin(); }

  Profile& profile_;
  const LineReader& lines_;
  std::vector<Column> columns_ = {Column::line};
  std::vector<std::string_view> event_words_;
  std::map<std::string_view, std::string_view> event_descriptions_;
  std::vector<std::string> command_;
  uint32_t pid_ = 0;
  uint32_t tid_ = 0;
  ThreadId thread_;
  std::map<uint32_t, ProcessId> processes_;
  std::map<std::pair<uint32_t, uint32_t>, ThreadId> threads_;
  uint64_t stated_total_ = 0;
  bool has_totals_ = false;
  bool has_description_ = false;
  bool has_callgrind_header_ = false;
  bool is_from_callgrind_ = false;
  bool is_from_tally_ = false;
  bool calls_are_counted_ = true;
};

}  // namespace tally::callgrind

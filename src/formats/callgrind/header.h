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
  HeaderReader(Profile& profile, const LineReader& lines, bool has_calls);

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
  bool is_from_tally() const { return is_from_tally_; }
  // Cachegrind names the file of each line, and not that of its function.
  bool is_cachegrind() const { return has_cachegrind_header_ && !has_callgrind_lines_; }

private:
  void read_events(std::string_view names);
  void read_description(std::string_view text);
  void add_stated(uint64_t& sum, std::string_view numbers) const;
  void check_total();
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
  std::optional<uint64_t> summary_;  // may exceed the costs
  bool has_totals_ = false;
  bool has_cachegrind_header_ = false;
  bool has_callgrind_lines_;
  bool is_from_callgrind_ = false;
  bool is_from_tally_ = false;
  bool calls_are_counted_ = true;
};

}  // namespace tally::callgrind

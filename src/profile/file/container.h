#pragma once

// The frames of a .tally file: a header, checksummed sections and a trailer. All are zstd frames,
// the first and last skippable, so `zstd -d` turns a file into its sections' contents.

#include <cstdint>
#include <deque>
#include <future>
#include <optional>
#include <string>
#include <string_view>

namespace tally::file {

// Raised only by a change that an older reader would misread.
constexpr uint32_t major_version = 1;

// Both classes run zstd on other threads, while their caller works on the next or last section.

class SectionWriter {
public:
  SectionWriter();
  void add(std::string contents);
  std::string finish();

private:
  void append_oldest();

  std::deque<std::future<std::string>> compressing_;
  std::string file_;
};

// Checks the header and trailer at once, and each section as it is read.
class SectionReader {
public:
  SectionReader(std::string_view name, std::string_view bytes);

  // The next section's contents.
  std::optional<std::string> next();

  // Counts memory against what a file of this size may expand to, or throws.
  void charge(uint64_t items, uint64_t bytes_each);
  [[noreturn]] void corrupt(std::string_view why) const;

private:
  void start_decompressing();

  std::string_view name_;
  std::string_view sections_;  // those not yet started
  uint64_t allowance_;
  std::deque<std::future<std::string>> decompressing_;
};

}  // namespace tally::file

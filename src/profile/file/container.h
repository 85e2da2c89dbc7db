#pragma once

// The frames of a .tally file: a header, checksummed sections and a trailer. All are zstd frames,
// the first and last skippable, so `zstd -d` turns a file into its sections' contents.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace tally::file {

// Raised only by a change that an older reader would misread.
constexpr uint32_t major_version = 1;

class SectionWriter {
public:
  SectionWriter();
  void add(std::string_view contents);
  std::string finish();

private:
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string compressed_;
  std::string file_;
};

// Checks the header and trailer at once, and each section as it is read.
class SectionReader {
public:
  SectionReader(std::string_view name, std::string_view bytes);

  // The next section's contents, valid until the next call.
  std::optional<std::string_view> next();

  // Counts memory against what a file of this size may expand to, or throws.
  void charge(uint64_t items, uint64_t bytes_each);
  [[noreturn]] void corrupt(std::string_view why) const;

private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string_view name_;
  std::string_view sections_;
  std::string contents_;
  uint64_t allowance_;
};

}  // namespace tally::file

#include "formats/gcov/records.h"

#include "base/text.h"
#include "formats/gcov/gcov.h"

namespace tally::gcov {
namespace {

constexpr uint32_t oldest_gcc = 11;
constexpr uint32_t newest_gcc = 16;
constexpr uint32_t clang_version = 48;

bool is_counter_tag(uint32_t tag) { return tag >= 0x01a10000 && tag < 0x02000000; }

// "B22*" is 12.2, and "408*" is 4.8.
uint32_t known_version(std::string_view name, uint32_t word) {
  const std::string text{char(word >> 24), char(word >> 16), char(word >> 8), char(word)};
  if (text.starts_with("408")) return clang_version;
  const auto digits = parse_unsigned(text.substr(1, 2));
  const bool is_modern = digits && text[0] >= 'A' && text[0] <= 'Z';
  const uint32_t version = is_modern ? (text[0] - 'A') * 100 + *digits : 0;
  if (version / 10 >= oldest_gcc && version / 10 <= newest_gcc) return version;
  fail("{}: unknown gcov version '{}'{}; tally reads the files of GCC {} to {} and of clang", name,
       text, is_modern ? fmt::format(" (GCC {}.{})", version / 10, version % 10) : "", oldest_gcc,
       newest_gcc);
}

}  // namespace

uint32_t Words::word(std::string_view what) {
  const auto value = reader_.read<uint32_t>(what);
  return dialect_.swapped ? __builtin_bswap32(value) : value;
}

uint64_t Words::counter() {
  const uint64_t low = word("counter");
  return low | uint64_t{word("counter")} << 32;
}

std::string_view Words::text(std::string_view what) {
  const std::string_view padded = reader_.take(word(what) * dialect_.bytes_per_length(), what);
  return up_to_nul(padded);
}

Header read_header(std::string_view name, std::string_view bytes) {
  if (!is_gcov_data(bytes) && !is_gcov_notes(bytes)) fail("{}: not a gcov file", name);
  Dialect dialect{.swapped = bytes.starts_with("gc")};
  Words start(Reader(name, bytes), dialect);
  start.word("magic number");
  dialect.version = known_version(name, start.word("version"));
  const uint32_t stamp = start.word("stamp");
  if (dialect.version >= 120) start.word("checksum");
  const size_t size = bytes.size() - start.remaining();
  return {stamp, Words(Reader(name, bytes.substr(size), size), dialect)};
}

std::optional<Record> next_record(Words& file, EndMark end_mark) {
  if (file.at_end() && end_mark == EndMark::optional) return std::nullopt;
  const uint32_t tag = file.word("record");
  if (tag == 0) return std::nullopt;
  const uint32_t length = file.word("record");
  const size_t unit = file.dialect().bytes_per_length();
  if (is_counter_tag(tag) && static_cast<int32_t>(length) < 0) {
    return Record{tag, file.part(0), -length * unit / sizeof(uint64_t)};
  }
  return Record{tag, file.part(length * unit)};
}

}  // namespace tally::gcov

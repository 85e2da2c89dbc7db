#pragma once

#include <optional>
#include <string_view>

#include "base/reader.h"

namespace tally::gcov {

// The ways in which gcov files differ.
struct Dialect {
  bool swapped = false;  // written on a CPU of the other byte order
  uint32_t version = 0;  // 122 for GCC 12.2

  // Clang writes the format of GCC 4.8 unless it is told otherwise.
  bool is_old() const { return version < 110; }
  size_t bytes_per_length() const { return version >= 120 ? 1 : 4; }
};

// A cursor over the words of a gcov file or of one of its records.
class Words {
public:
  Words(Reader reader, Dialect dialect) : reader_(reader), dialect_(dialect) {}

  uint32_t word(std::string_view what);
  uint64_t counter();
  std::string_view text(std::string_view what);
  Words part(size_t size) { return {reader_.part(size, "record"), dialect_}; }

  size_t remaining() const { return reader_.remaining(); }
  bool at_end() const { return reader_.at_end(); }
  const Dialect& dialect() const { return dialect_; }
  [[noreturn]] void fail(std::string_view why) const { reader_.fail(why); }

private:
  Reader reader_;
  Dialect dialect_;
};

struct Header {
  uint32_t stamp = 0;
  Words rest;
};
// Reads what .gcno and .gcda files both start with. Throws for an unknown version.
Header read_header(std::string_view name, std::string_view bytes);

struct Record {
  uint32_t tag = 0;
  Words words;
  size_t zero_counters = 0;  // GCC does not store counters that are all zero
};
enum class EndMark : uint8_t { optional, required };
std::optional<Record> next_record(Words& file, EndMark end_mark);

}  // namespace tally::gcov

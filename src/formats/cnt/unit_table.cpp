#include "formats/cnt/unit_table.h"

#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "base/text.h"
#include "recording/cnt_layout.h"
#include "symbols/source_files.h"

namespace tally {
namespace {

void put_table_number(std::string& bytes, uint64_t number) {
  protozero::add_varint_to_buffer(&bytes, number);
}

void put_table_string(std::string& bytes, std::string_view text) {
  put_table_number(bytes, text.size());
  bytes += text;
}

// A LEB128 number that must be below `limit`.
uint32_t take_table_number(Reader& reader, uint64_t limit, std::string_view what) {
  uint64_t number = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const auto byte = reader.read<uint8_t>(what);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80 && number < limit) return static_cast<uint32_t>(number);
    if (byte < 0x80) break;
  }
  reader.fail(fmt::format("{} is out of range", what));
}

uint32_t take_table_size(Reader& reader, std::string_view what) {
  return take_table_number(reader, reader.remaining(), what);
}

std::string take_table_string(Reader& reader, std::string_view what) {
  return std::string(reader.take(take_table_size(reader, what), what));
}

CountedLine take_counted_line(Reader& reader, const UnitTable& table) {
  return {.file = take_table_number(reader, table.files.size(), "file number"),
          .line = take_table_number(reader, UINT32_MAX, "line number"),
          .counter = take_table_number(reader, table.counters, "counter number")};
}

void put_counted_line(std::string& bytes, const CountedLine& line) {
  for (const uint32_t field : {line.file, line.line, line.counter}) put_table_number(bytes, field);
}

Reader take_table_body(Reader& reader, cnt::UnitHeader& header) {
  header = reader.read<cnt::UnitHeader>("line table");
  if (header.size < sizeof header) reader.fail("line table is too short");
  return reader.part(header.size - sizeof header, "line table");
}

}  // namespace

std::string encode_unit_table(const UnitTable& table) {
  std::string functions;
  put_table_number(functions, table.functions.size());
  for (const CountedFunction& function : table.functions) {
    put_table_string(functions, function.symbol);
    put_counted_line(functions, {function.file, function.line, function.entry_counter});
    put_table_number(functions, function.lines.size());
    for (const CountedLine& line : function.lines) put_counted_line(functions, line);
  }

  std::string bytes(sizeof(cnt::UnitHeader), '\0');
  std::string layout = functions;
  put_table_number(bytes, table.files.size());
  for (const SourceFile& file : table.files) {
    put_table_string(bytes, file.path);
    bytes.append(reinterpret_cast<const char*>(&file.hash), sizeof file.hash);
    put_table_string(layout, base_name(file.path));
  }
  bytes += functions;
  bytes.resize(cnt::padded(bytes.size()));
  const cnt::UnitHeader header{static_cast<uint32_t>(bytes.size()), table.counters,
                               hash_source(layout), 0};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

UnitTable decode_unit_table(Reader& reader) {
  cnt::UnitHeader header{};
  Reader body = take_table_body(reader, header);
  UnitTable table{.counters = header.counters};
  for (uint32_t files = take_table_size(body, "number of files"); files > 0; --files) {
    table.files.push_back({take_table_string(body, "file name"), body.read<uint64_t>("file hash")});
  }
  for (uint32_t left = take_table_size(body, "number of functions"); left > 0; --left) {
    std::string symbol = take_table_string(body, "function name");
    const CountedLine entry = take_counted_line(body, table);
    CountedFunction function{std::move(symbol), entry.file, entry.line, entry.counter};
    for (uint32_t lines = take_table_size(body, "number of lines"); lines > 0; --lines) {
      function.lines.push_back(take_counted_line(body, table));
    }
    table.functions.push_back(std::move(function));
  }
  return table;
}

uint64_t layout_of_tables(std::string_view name, std::string_view tables) {
  std::string layouts;
  for (Reader reader(name, tables); !reader.at_end();) {
    cnt::UnitHeader header{};
    take_table_body(reader, header);
    put_table_number(layouts, header.layout);
    put_table_number(layouts, header.counters);
  }
  return hash_source(layouts);
}

}  // namespace tally

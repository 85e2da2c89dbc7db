#include <sys/mman.h>

#include <protozero/pbf_reader.hpp>

#include "profile/file/container.h"
#include "profile/file/schema.h"
#include "profile/tally_file.h"
#include "profile/validate.h"

namespace tally {
namespace file {
namespace {

using protozero::data_view;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

// Faulting in a large table by small pages takes longer than decoding it.
template <typename T>
void prefer_huge_pages(T* rows, size_t count) {
  constexpr size_t huge_page = size_t{2} << 20;
  void* start = rows;
  size_t size = count * sizeof(T);
  if (std::align(huge_page, huge_page, start, size) == nullptr) return;
  madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
}

class Decoder {
public:
  explicit Decoder(SectionReader& file) : file_(file) {}

  void read_section(std::string_view contents, Profile& profile) {
    for_each_field<Profile>([&](uint32_t number, auto member) {
      for (pbf_reader message(contents.data(), contents.size()); message.next(number);) {
        read_table(message, profile.*member);
      }
    });
  }

private:
  struct ChunkHeader {
    uint64_t rows = 0;
    uint64_t rows_to_follow = 0;
    size_t width = 0;
  };

  void expect(const pbf_reader& message, pbf_wire_type type) const {
    if (message.wire_type() != type) file_.corrupt("a field has the wrong type");
  }
  uint64_t get_number(pbf_reader& message) const {
    expect(message, pbf_wire_type::varint);
    return message.get_uint64();
  }
  data_view get_bytes(pbf_reader& message) const {
    expect(message, pbf_wire_type::length_delimited);
    return message.get_view();
  }

  ChunkHeader read_header(data_view chunk) const {
    ChunkHeader header;
    for (pbf_reader message(chunk); message.next();) {
      if (message.tag() == rows_field) {
        header.rows = get_number(message);
      } else if (message.tag() == rows_to_follow_field) {
        header.rows_to_follow = get_number(message);
      } else {
        if (message.tag() == values_field) ++header.width;
        message.skip();
      }
    }
    return header;
  }

  // The rows to make room for, which is all of the table's at its first chunk.
  size_t charge_rows(const ChunkHeader& header, size_t earlier_rows, size_t row_size) {
    const uint64_t announced = earlier_rows == 0 ? header.rows_to_follow : 0;
    file_.charge(header.rows, row_size);
    file_.charge(announced, row_size);
    if (earlier_rows + header.rows >= UINT32_MAX) file_.corrupt("a table has too many rows");
    return earlier_rows == 0 ? header.rows + announced : 0;
  }

  void read_table(pbf_reader& message, bool& flag) { flag = get_number(message) != 0; }
  void read_table(pbf_reader& message, auto& table) { read_chunk(get_bytes(message), table); }

  template <typename Rows>
  void read_chunk(data_view chunk, Rows& table) {
    const ChunkHeader header = read_header(chunk);
    const size_t first = table.size();
    const size_t room = charge_rows(header, first, sizeof *table.begin());
    table.reserve(room);
    table.resize(first + header.rows);
    prefer_huge_pages(std::to_address(table.begin()), room);
    read_columns(chunk, std::span(table.begin() + first, header.rows));
  }

  template <typename Key>
  void read_chunk(data_view chunk, CostTable<Key>& table) {
    const ChunkHeader header = read_header(chunk);
    const size_t first = table.size();
    const size_t width = header.width;
    if (header.rows == 0) return;
    if (first > 0 && width != table.width()) file_.corrupt("a table's chunks differ in width");
    const size_t room = charge_rows(header, first, sizeof(Key) + width * sizeof(uint64_t));
    table.reserve(room, width);
    table.resize(first + header.rows, width);
    prefer_huge_pages(&table.key(0), room);
    prefer_huge_pages(table.values(0).data(), room * width);
    read_columns(chunk, std::span(&table.key(first), header.rows));

    uint64_t* column = table.values(first).data();
    for (pbf_reader message(chunk); message.next(values_field); ++column) {
      for (pbf_reader values(get_bytes(message)); values.next(items_field);) {
        read_numbers(get_bytes(values), header.rows,
                     [=](size_t row, uint64_t value) { column[row * width] = value; });
      }
    }
  }

  template <typename Row>
  void read_columns(data_view chunk, std::span<Row> rows) {
    for_each_field<Row>([&]<typename T>(uint32_t number, T Row::*member) {
      size_t row = 0;
      for (pbf_reader message(chunk); message.next(number);) {
        if (row == rows.size()) file_.corrupt("a column is longer than its table");
        if constexpr (Number<T>) {
          read_number_column(get_bytes(message), rows, member);
          row = rows.size();
        } else {
          read_item(get_bytes(message), rows[row++].*member);
        }
      }
      if (row != 0 && row != rows.size()) file_.corrupt("a column is shorter than its table");
    });
  }

  template <typename Row, typename T>
  void read_number_column(data_view packed, std::span<Row> rows, T Row::*member) const {
    uint64_t lost_bits = 0;
    read_numbers(packed, rows.size(), [&](size_t row, uint64_t number) {
      from_number(number, rows[row].*member);
      lost_bits |= to_number(rows[row].*member) ^ number;
    });
    if (lost_bits != 0) file_.corrupt("a number is too large for its column");
  }

  void read_numbers(data_view packed, size_t rows, auto store) const {
    const char* next = packed.data();
    const char* end = next + packed.size();
    uint64_t value = 0;
    size_t row = 0;
    for (; row < rows && next != end; ++row) {
      value += protozero::decode_zigzag64(protozero::decode_varint(&next, end));
      store(row, value);
    }
    if (row != rows || next != end) file_.corrupt("a column differs in length from its table");
  }

  static void read_item(data_view bytes, std::string& text) {
    text.assign(bytes.data(), bytes.size());
  }

  void read_item(data_view bytes, std::vector<std::string>& texts) {
    for (pbf_reader message(bytes); message.next(items_field);) {
      file_.charge(1, sizeof(std::string));
      texts.push_back(get_bytes(message).to_string());
    }
  }

  void read_item(data_view bytes, std::map<std::string, std::string>& pairs) {
    std::vector<std::string> texts;
    read_item(bytes, texts);
    if (texts.size() % 2 != 0) file_.corrupt("a setting has no value");
    for (size_t text = 0; text < texts.size(); text += 2) pairs[texts[text]] = texts[text + 1];
  }

  template <typename Row>
  void read_item(data_view bytes, std::vector<Row>& rows) {
    read_chunk(bytes, rows);
  }

  SectionReader& file_;
};

}  // namespace
}  // namespace file

Profile decode_profile(std::string_view name, std::string_view bytes) {
  file::SectionReader sections(name, bytes);
  Profile profile;
  try {
    while (const auto contents = sections.next()) {
      file::Decoder(sections).read_section(*contents, profile);
    }
  } catch (const protozero::exception&) {
    sections.corrupt("a section is not a protobuf message");
  }
  validate(name, profile);
  return profile;
}

}  // namespace tally

#include <protozero/pbf_writer.hpp>

#include "profile/file/container.h"
#include "profile/file/schema.h"
#include "profile/tally_file.h"

namespace tally {
namespace file {
namespace {

using protozero::pbf_writer;

// A chunk's rows stay in the CPU's cache while its columns are written or read in turn.
constexpr size_t rows_per_chunk = 8192;
constexpr size_t bytes_per_section = size_t{512} << 10;

class Encoder {
public:
  void add(uint32_t number, bool flag) { pbf_writer(section_).add_bool(number, flag); }

  template <typename Rows>
  void add(uint32_t number, const Rows& table) {
    for (size_t first = 0; first < table.size(); first += rows_per_chunk) {
      const size_t rows = std::min(rows_per_chunk, table.size() - first);
      {
        pbf_writer profile(section_);
        pbf_writer chunk(profile, number);
        chunk.add_uint64(rows_field, rows);
        chunk.add_uint64(rows_to_follow_field, table.size() - first - rows);
        add_chunk(chunk, table, first, rows);
      }
      if (section_.size() >= bytes_per_section) end_section();
    }
  }

  std::string finish() {
    if (!section_.empty()) end_section();
    return file_.finish();
  }

private:
  void end_section() {
    file_.add(section_);
    section_.clear();
  }

  void add_chunk(pbf_writer& chunk, const auto& table, size_t first, size_t rows) {
    add_columns(chunk, std::span(table.begin() + first, rows));
  }

  template <typename Key>
  void add_chunk(pbf_writer& chunk, const CostTable<Key>& table, size_t first, size_t rows) {
    const uint64_t* values = table.values(first).data();
    const size_t width = table.width();
    for (size_t event = 0; event < width; ++event) {
      std::string column;
      pbf_writer message(column);
      add_numbers(message, items_field, rows, 0,
                  [=](size_t row) { return values[row * width + event]; });
      chunk.add_message(values_field, column);
    }
    add_columns(chunk, table.keys().subspan(first, rows));
  }

  template <typename Row>
  void add_columns(pbf_writer& chunk, std::span<const Row> rows) {
    for_each_field<Row>([&]<typename T>(uint32_t number, T Row::*member) {
      if constexpr (Number<T>) {
        add_numbers(chunk, number, rows.size(), to_number(Row{}.*member),
                    [=](size_t row) { return to_number(rows[row].*member); });
      } else if (std::ranges::any_of(rows,
                                     [=](const Row& row) { return !(row.*member).empty(); })) {
        for (const Row& row : rows) chunk.add_bytes(number, item_bytes(row.*member));
      }
    });
  }

  // Leaves the column out if it is all zero, and a reader would assume so.
  void add_numbers(pbf_writer& message, uint32_t number, size_t rows, uint64_t assumed,
                   auto number_at) {
    packed_.resize(std::max(packed_.size(), rows * protozero::max_varint_length));
    char* end = packed_.data();
    uint64_t previous = 0;
    uint64_t any_bits = assumed;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t value = number_at(row);
      end += protozero::add_varint_to_buffer(
          end, protozero::encode_zigzag64(static_cast<int64_t>(value - previous)));
      any_bits |= previous = value;
    }
    if (any_bits != 0) message.add_bytes(number, packed_.data(), end - packed_.data());
  }

  static const std::string& item_bytes(const std::string& text) { return text; }

  static std::string item_bytes(const std::vector<std::string>& texts) {
    std::string message;
    for (const std::string& text : texts) pbf_writer(message).add_bytes(items_field, text);
    return message;
  }

  static std::string item_bytes(const std::map<std::string, std::string>& pairs) {
    std::string message;
    for (const auto& [name, value] : pairs) message += item_bytes(std::vector{name, value});
    return message;
  }

  template <typename Row>
  std::string item_bytes(const std::vector<Row>& rows) {
    std::string message;
    pbf_writer chunk(message);
    if (rows.empty()) return message;
    chunk.add_uint64(rows_field, rows.size());
    add_columns(chunk, std::span(rows));
    return message;
  }

  SectionWriter file_;
  std::string section_;
  std::string packed_;
};

}  // namespace
}  // namespace file

std::string encode_profile(const Profile& profile) {
  file::Encoder encoder;
  file::for_each_field<Profile>(
      [&](uint32_t number, auto member) { encoder.add(number, profile.*member); });
  return encoder.finish();
}

}  // namespace tally

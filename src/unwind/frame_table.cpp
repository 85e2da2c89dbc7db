#include "unwind/frame_table.h"

#include <algorithm>

namespace tally::unwind {
namespace {

constexpr uint8_t header_table_encoding = 0x3b;  // signed 32 bits from the start of the header
constexpr size_t header_row_size = 8;

// Reads a CIE from its version on. Returns whether its FDEs have augmentation data.
std::optional<bool> read_common_part(Cursor cie, FrameDescription& description) {
  const auto version = cie.read<uint8_t>();
  Cursor letters = cie;
  while (cie.read<char>() != 0) continue;
  if (version >= 4) cie.take(2);  // the sizes of addresses and segments
  description.code_alignment = cie.unsigned_leb();
  description.data_alignment = cie.signed_leb();
  description.return_register = cie.unsigned_leb();

  const char first = letters.read<char>();
  if (first != 'z' && first != 0) return std::nullopt;
  if (first == 'z') {
    Cursor data = cie.take(cie.unsigned_leb());
    for (char letter = letters.read<char>(); letter != 0; letter = letters.read<char>()) {
      if (letter == 'R') description.pointer_encoding = data.read<uint8_t>();
      if (letter == 'S') description.is_signal_frame = true;
      if (letter == 'L') data.read<uint8_t>();
      if (letter == 'P') data.pointer(data.read<uint8_t>() & 0x0f);
    }
  }
  description.common_program = cie;
  if (cie.failed()) return std::nullopt;
  return first == 'z';
}

}  // namespace

// A CIE or an FDE.
struct FrameTable::Entry {
  Cursor body;
  uint64_t next = 0;
  std::optional<uint64_t> common_part;  // the offset of an FDE's CIE
};

std::optional<uint64_t> FrameTable::frames_address(const Section& header) {
  Cursor cursor(header, 0);
  const auto version = cursor.read<uint8_t>();
  const auto encoding = cursor.read<uint8_t>();
  cursor.take(2);
  const uint64_t address = cursor.pointer(encoding);
  if (version != 1 || cursor.failed()) return std::nullopt;
  return address;
}

bool FrameTable::use_header(const Section& header) {
  Cursor cursor(header, 1);
  const auto frames_encoding = cursor.read<uint8_t>();
  const auto count_encoding = cursor.read<uint8_t>();
  if (cursor.read<uint8_t>() != header_table_encoding) return false;
  cursor.pointer(frames_encoding);
  const uint64_t count = cursor.pointer(count_encoding);
  if (cursor.failed() || count > (header.size - cursor.offset()) / header_row_size) return false;
  header_ = header;
  header_table_ = cursor.offset();
  count_ = count;
  return true;
}

size_t FrameTable::index_capacity() const {
  size_t count = 0;
  for (auto entry = entry_at(0); entry; entry = entry_at(entry->next)) ++count;
  return count;
}

void FrameTable::build_index(std::span<IndexEntry> storage) {
  count_ = 0;
  uint64_t offset = 0;
  while (const auto entry = entry_at(offset)) {
    const auto description = description_at(offset);
    // The linker leaves the descriptions of discarded code at address zero.
    if (description && description->start != 0 && count_ < storage.size()) {
      storage[count_++] = {description->start, offset};
    }
    offset = entry->next;
  }
  std::sort(storage.data(), storage.data() + count_,
            [](const IndexEntry& a, const IndexEntry& b) { return a.start < b.start; });
  index_ = storage.data();
}

std::optional<FrameDescription> FrameTable::find(uint64_t address) const {
  size_t low = 0;
  size_t high = count_;
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (indexed(middle).start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  const auto description = description_at(indexed(low - 1).offset);
  if (!description || address - description->start >= description->size) return std::nullopt;
  return description;
}

std::optional<FrameDescription> FrameTable::next(uint64_t& offset) const {
  while (const auto entry = entry_at(offset)) {
    const auto description = description_at(offset);
    offset = entry->next;
    if (description) return description;
  }
  return std::nullopt;
}

IndexEntry FrameTable::indexed(size_t position) const {
  if (index_ != nullptr) return index_[position];
  Cursor row(header_, header_table_ + position * header_row_size);
  const uint64_t start = header_.address + row.read_word<int32_t>();
  return {start, header_.address + row.read_word<int32_t>() - frames_.address};
}

std::optional<FrameTable::Entry> FrameTable::entry_at(uint64_t offset) const {
  Cursor cursor(frames_, offset);
  uint64_t length = cursor.read<uint32_t>();
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = cursor.read<uint64_t>();
  Entry entry{.body = cursor.take(length), .next = cursor.offset()};
  const uint64_t here = entry.body.offset();
  if (kind_ == Kind::eh_frame) {
    if (const auto back = entry.body.read<uint32_t>(); back != 0) entry.common_part = here - back;
  } else {
    const uint64_t id = is_wide ? entry.body.read<uint64_t>() : entry.body.read_word<int32_t>();
    if (id != UINT64_MAX) entry.common_part = id;
  }
  if (entry.body.failed()) return std::nullopt;
  return entry;
}

std::optional<FrameDescription> FrameTable::description_at(uint64_t offset) const {
  auto entry = entry_at(offset);
  if (!entry || !entry->common_part) return std::nullopt;
  const auto common = entry_at(*entry->common_part);
  if (!common || common->common_part) return std::nullopt;
  FrameDescription description;
  const auto has_augmentation = read_common_part(common->body, description);
  if (!has_augmentation) return std::nullopt;

  Cursor& body = entry->body;
  description.start = body.pointer(description.pointer_encoding);
  description.size = body.pointer(description.pointer_encoding & 0x0f);
  if (*has_augmentation) body.take(body.unsigned_leb());
  description.program = body;
  if (body.failed()) return std::nullopt;
  return description;
}

}  // namespace tally::unwind

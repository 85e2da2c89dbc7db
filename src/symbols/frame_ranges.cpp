#include "symbols/frame_ranges.h"

#include <dwarf.h>

#include "base/error.h"
#include "symbols/cursor.h"

namespace tally {
namespace {

// Bytes of the file together with the address at which they are loaded.
struct LoadedBytes {
  std::string_view bytes;
  uint64_t address = 0;

  uint64_t address_of(const Cursor& cursor) const {
    return address + static_cast<uint64_t>(cursor.position() - bytes.data());
  }
};

uint64_t read_encoded(Cursor& cursor, uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
      return cursor.uleb();
    case DW_EH_PE_sleb128:
      return static_cast<uint64_t>(cursor.sleb());
    case DW_EH_PE_udata2:
      return cursor.read<uint16_t>();
    case DW_EH_PE_sdata2:
      return static_cast<uint64_t>(cursor.read<int16_t>());
    case DW_EH_PE_udata4:
      return cursor.read<uint32_t>();
    case DW_EH_PE_sdata4:
      return static_cast<uint64_t>(cursor.read<int32_t>());
    default:
      return cursor.read<uint64_t>();
  }
}

uint64_t read_pointer(Cursor& cursor, uint8_t encoding, const LoadedBytes& section) {
  const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? section.address_of(cursor) : 0;
  return base + read_encoded(cursor, encoding);
}

LoadedBytes find_eh_frame(const ElfFile& file) {
  if (const ElfSection* section = file.find_section(".eh_frame")) {
    return {file.contents(*section), section->header.sh_addr};
  }
  const Elf64_Phdr* segment = file.find_segment(PT_GNU_EH_FRAME);
  if (segment == nullptr) return {};
  const LoadedBytes index{file.bytes_at(segment->p_vaddr), segment->p_vaddr};
  Cursor cursor(".eh_frame_hdr", index.bytes, 1);
  const uint8_t encoding = cursor.byte();
  cursor.skip(2);
  const uint64_t address = read_pointer(cursor, encoding, index);
  return {file.bytes_at(address), address};
}

// What the entries that refer to one CIE have in common.
struct FrameFormat {
  uint64_t offset = UINT64_MAX;
  uint8_t pointer_encoding = DW_EH_PE_absptr;
  bool has_augmentation = false;
  bool is_signal_frame = false;
};

FrameFormat read_frame_format(std::string_view section, uint64_t offset) {
  uint8_t offset_size = 0;
  Cursor cie = Cursor(".eh_frame", section, offset).unit(offset_size);
  cie.skip(4);
  const uint8_t version = cie.byte();
  const std::string_view letters = cie.string();
  FrameFormat format{.offset = offset, .has_augmentation = letters.starts_with('z')};
  cie.uleb();                              // code alignment
  cie.sleb();                              // data alignment
  version == 1 ? cie.byte() : cie.uleb();  // the return address's register
  for (const char letter : letters) {
    if (letter == 'z') cie.uleb();
    if (letter == 'L') cie.byte();
    if (letter == 'P') read_encoded(cie, cie.byte());
    if (letter == 'R') format.pointer_encoding = cie.byte();
    if (letter == 'S') format.is_signal_frame = true;
  }
  return format;
}

// Whether the rules that hold before the first instruction move the frame or save a register.
bool describes_open_frame(Cursor rules) {
  constexpr uint64_t rsp = 7;
  constexpr uint64_t return_address_size = 8;
  if (rules.at_end()) return false;
  const uint8_t operation = rules.byte();
  switch (operation) {
    case DW_CFA_def_cfa:
      return rules.uleb() != rsp || rules.uleb() != return_address_size;
    case DW_CFA_def_cfa_offset:
      return rules.uleb() != return_address_size;
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_expression:
    case DW_CFA_expression:
      return true;
    default:
      return (operation & 0xc0) == DW_CFA_offset;
  }
}

// Whether `from` holds the bytes of a near conditional jump into `to`.
bool branches_into(const ElfFile& file, AddressRange from, AddressRange to) {
  constexpr size_t jump_size = 6;
  const std::string_view code = file.bytes_at(from.start).substr(0, from.end - from.start);
  for (size_t at = code.find('\x0f'); at < code.size() && at + jump_size <= code.size();
       at = code.find('\x0f', at + 1)) {
    if ((code[at + 1] & 0xf0) != 0x80) continue;
    const auto distance = static_cast<uint64_t>(Cursor("code", code, at + 2).read<int32_t>());
    if (to.contains(from.start + at + jump_size + distance)) return true;
  }
  return false;
}

// GCC describes a cold part straight after its function, and puts its code somewhere else.
bool is_cold_part(const ElfFile& file, const FrameRange& range, const FrameRange& previous) {
  constexpr uint64_t most_padding = 64;
  if (previous.starts_mid_frame || previous.cold_part_of != 0) return false;
  const bool is_next_in_memory = range.code.start - previous.code.end < most_padding;
  if (range.starts_mid_frame && !is_next_in_memory) return true;
  const bool may_be_cold = range.starts_mid_frame || range.code.start < previous.code.start;
  return may_be_cold && branches_into(file, previous.code, range.code);
}

void append_frame_ranges(const ElfFile& file, std::vector<FrameRange>& ranges) {
  const LoadedBytes section = find_eh_frame(file);
  FrameFormat format;
  for (Cursor entries(".eh_frame", section.bytes); !entries.at_end();) {
    uint8_t offset_size = 0;
    Cursor entry = entries.unit(offset_size);
    if (entry.at_end()) break;
    const uint64_t offset = section.address_of(entry) - section.address;
    const auto back_to_cie = entry.read<uint32_t>();
    if (back_to_cie == 0) continue;
    if (format.offset != offset - back_to_cie) {
      format = read_frame_format(section.bytes, offset - back_to_cie);
    }
    const uint64_t start = read_pointer(entry, format.pointer_encoding, section);
    const uint64_t end = start + read_encoded(entry, format.pointer_encoding);
    if (format.has_augmentation) entry.skip(entry.uleb());
    if (start == 0 || end <= start) continue;

    FrameRange range{{start, end}, format.is_signal_frame || describes_open_frame(entry)};
    if (!ranges.empty() && !format.is_signal_frame && is_cold_part(file, range, ranges.back())) {
      range.cold_part_of = ranges.back().code.start;
    }
    ranges.push_back(range);
  }
}

}  // namespace

std::vector<FrameRange> read_frame_ranges(const ElfFile& file) {
  std::vector<FrameRange> ranges;
  try {
    append_frame_ranges(file, ranges);
  } catch (const Error&) {
    return ranges;
  }
  return ranges;
}

}  // namespace tally

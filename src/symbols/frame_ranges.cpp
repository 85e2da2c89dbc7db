#include "symbols/frame_ranges.h"

#include <dwarf.h>

#include "processor/instruction_set.h"
#include "unwind/frame_table.h"

namespace tally {
namespace {

unwind::Section loaded_at(const ElfFile& file, uint64_t address, uint64_t most) {
  const std::string_view bytes = file.bytes_at(address).substr(0, most);
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), address};
}

unwind::Section find_eh_frame(const ElfFile& file) {
  if (const ElfSection* section = file.find_section(".eh_frame")) {
    return loaded_at(file, section->header.sh_addr, section->header.sh_size);
  }
  const Elf64_Phdr* header = file.find_segment(PT_GNU_EH_FRAME);
  if (header == nullptr) return {};
  const std::optional<uint64_t> address =
      unwind::FrameTable::frames_address(loaded_at(file, header->p_vaddr, header->p_filesz));
  return address ? loaded_at(file, *address, UINT64_MAX) : unwind::Section{};
}

// Whether the rules that hold before the first instruction move the frame or save a register.
bool describes_open_frame(const ElfFile& file, unwind::Cursor rules) {
  const auto* instructions = processor::instruction_set(file.header().e_machine);
  if (instructions == nullptr) return false;
  const uint64_t size_at_entry = instructions->frame_size_at_entry;
  const auto operation = rules.read<uint8_t>();
  switch (operation) {
    case DW_CFA_def_cfa:
      return rules.unsigned_leb() != instructions->stack_pointer ||
             rules.unsigned_leb() != size_at_entry;
    case DW_CFA_def_cfa_offset:
      return rules.unsigned_leb() != size_at_entry;
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_expression:
    case DW_CFA_expression:
      return true;
    default:
      return (operation & 0xc0) == DW_CFA_offset;
  }
}

bool branches_into(const ElfFile& file, AddressRange from, AddressRange to) {
  const std::string_view code = file.bytes_at(from.start).substr(0, from.end - from.start);
  const auto* instructions = processor::instruction_set(file.header().e_machine);
  return instructions != nullptr &&
         instructions->has_branch_into(code, from.start, to.start, to.end);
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

}  // namespace

std::vector<FrameRange> read_frame_ranges(const ElfFile& file) {
  std::vector<FrameRange> ranges;
  const unwind::FrameTable table(find_eh_frame(file));
  for (uint64_t offset = 0; const auto frame = table.next(offset);) {
    FrameRange range{{frame->start, frame->start + frame->size},
                     frame->is_signal_frame || describes_open_frame(file, frame->program)};
    if (range.code.start == 0 || range.code.end <= range.code.start) continue;
    if (!ranges.empty() && !frame->is_signal_frame && is_cold_part(file, range, ranges.back())) {
      range.cold_part_of = ranges.back().code.start;
    }
    ranges.push_back(range);
  }
  return ranges;
}

}  // namespace tally

#pragma once

#include <memory>
#include <string_view>

#include "base/reader.h"
#include "symbols/dwarf/abbreviations.h"
#include "symbols/elf_file.h"

namespace tally::dwarf {

// One debug section, decompressed only when, and about as far as, it is read. A missing section is
// empty. Views stay valid as long as the object.
class Section {
public:
  // `name` is the usual one, such as ".debug_info"; `suffix` is ".dwo" in a split file.
  Section(const ElfFile& file, const char* name, std::string_view suffix);
  ~Section();

  uint64_t size() const { return size_; }

  // From `offset` to the end of the section.
  Reader from(uint64_t offset) { return Reader(name_, prefix(size_)).after(offset); }
  // The unit whose length is at `offset`, without that length. `offset_size` becomes 4 or, in
  // 64-bit DWARF, 8.
  Reader unit_at(uint64_t offset, uint8_t& offset_size);

private:
  class Decompressor;

  // The start of the section, `size` bytes at least.
  std::string_view prefix(uint64_t size) { return size <= ready_.size() ? ready_ : extend(size); }
  std::string_view extend(uint64_t size);

  const char* name_;
  uint64_t size_ = 0;
  std::string_view ready_;
  std::unique_ptr<Decompressor> decompressor_;
};

// The sections that say where code came from.
struct DwarfFile {
  explicit DwarfFile(ElfFile elf_file, std::string_view section_suffix = {})
      : elf(std::move(elf_file)), suffix(section_suffix) {}

  ElfFile elf;
  std::string_view suffix;
  Detail detail = Detail::code;
  DwarfFile* supplement = nullptr;  // where dwz moved shared entries and strings

  Section abbrev{elf, ".debug_abbrev", suffix};
  Section addr{elf, ".debug_addr", suffix};
  Section aranges{elf, ".debug_aranges", suffix};
  Section cu_index{elf, ".debug_cu_index", {}};
  Section info{elf, ".debug_info", suffix};
  Section line{elf, ".debug_line", suffix};
  Section line_str{elf, ".debug_line_str", suffix};
  Section loc{elf, ".debug_loc", suffix};
  Section loclists{elf, ".debug_loclists", suffix};
  Section ranges{elf, ".debug_ranges", suffix};
  Section rnglists{elf, ".debug_rnglists", suffix};
  Section str{elf, ".debug_str", suffix};
  Section str_offsets{elf, ".debug_str_offsets", suffix};
};

}  // namespace tally::dwarf

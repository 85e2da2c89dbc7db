#pragma once

#include <elf.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;  // one past the last byte

  bool contains(uint64_t address) const { return start <= address && address < end; }
  bool operator==(const AddressRange&) const = default;
};

struct ElfSection {
  std::string_view name;
  Elf64_Shdr header{};

  AddressRange addresses() const { return {header.sh_addr, header.sh_addr + header.sh_size}; }
};

struct ElfSymbol {
  std::string_view name;  // without "@VERSION"
  uint64_t address = 0;
  uint64_t size = 0;
  uint16_t section = 0;  // SHN_UNDEF for an import
  uint8_t type = 0;      // STT_*
  uint8_t binding = 0;   // STB_*
  bool is_old_version = false;
};

// A 64-bit little-endian ELF file, mapped and checked. Copies share the mapping, and every view
// that it returns lives as long as one of them. Addresses are link-time addresses.
class ElfFile {
public:
  // Throws if the file is missing or malformed. "[vdso]" opens this process's own image.
  explicit ElfFile(const std::string& path);
  // `bytes` must outlive the object.
  ElfFile(std::string name, std::string_view bytes);
  // One that was packed inside `outer`.
  ElfFile(const ElfFile& outer, std::string unpacked);
  static std::optional<ElfFile> try_open(const std::string& path);
  // The file behind a descriptor, which was at `path` when it was opened.
  static std::optional<ElfFile> try_open(int descriptor, const std::string& path);

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }
  const Elf64_Ehdr& header() const { return header_; }
  // Lower-case hex; empty if there is none.
  const std::string& build_id() const { return build_id_; }
  // See identity_of. Empty if the bytes are not from a file.
  const std::string& identity() const { return identity_; }

  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const Elf64_Phdr* find_segment(uint32_t type) const;
  // Where a byte of the file is loaded. For the page-aligned offset of a mapping, which may
  // precede its segment, it prefers the executable segment.
  std::optional<uint64_t> address_of_offset(uint64_t offset) const;
  // From `address` to the end of its segment; empty if the file holds nothing for it.
  std::string_view bytes_at(uint64_t address) const;
  // The first 8 of those; 0 if there are fewer.
  uint64_t word_at(uint64_t address) const;

  const std::vector<ElfSection>& sections() const { return sections_; }
  const ElfSection* find_section(std::string_view name) const;
  const ElfSection* find_section_of_type(uint32_t type) const;
  // As stored, so perhaps compressed. Throws if the section lies outside the file.
  std::string_view contents(const ElfSection& section) const;

  // The table of this type, SHT_SYMTAB or SHT_DYNSYM, in its own order; empty if there is none.
  std::vector<ElfSymbol> symbols(uint32_t table_type) const;

private:
  void read_headers();
  void read_sections();
  void read_build_id();

  std::string path_;
  std::shared_ptr<void> mapping_;
  std::string_view bytes_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<ElfSection> sections_;
  std::string build_id_;
  std::string identity_;
};

// Text that changes whenever a file is replaced or written to.
std::string identity_of(const struct stat& file);

// The NUL-terminated string at `offset` of a string table; empty if that is outside it.
std::string_view string_at(std::string_view table, uint64_t offset);

std::string to_hex(std::string_view bytes);

}  // namespace tally

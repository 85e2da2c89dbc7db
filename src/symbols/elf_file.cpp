#include "symbols/elf_file.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/mapped_file.h"
#include "base/reader.h"
#include "base/text.h"
#include "processor/instruction_set.h"

namespace tally {
namespace {

constexpr uint16_t hidden_version = 0x8000;

std::string_view own_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) fail("[vdso]: this process has none");
  return {reinterpret_cast<const char*>(header),
          header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)};
}

template <typename Row>
std::vector<Row> read_table(const ElfFile& file, uint64_t offset, uint64_t rows,
                            std::string_view what) {
  if (rows == 0) return {};
  const std::string_view bytes = file.bytes();
  if (offset > bytes.size() || rows > (bytes.size() - offset) / sizeof(Row)) {
    fail("{}: truncated {}", file.path(), what);
  }
  std::vector<Row> table(rows);
  std::memcpy(table.data(), bytes.data() + offset, rows * sizeof(Row));
  return table;
}

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
}

std::string build_id_in(std::string_view notes) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note;
    std::memcpy(&note, notes.data(), sizeof note);
    const uint64_t value = sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && string_at(notes, sizeof note) == "GNU") {
      return to_hex(part_of(notes, value, note.n_descsz));
    }
    notes = part_of(notes, value + padded(note.n_descsz), notes.size());
  }
  return {};
}

}  // namespace

std::string_view string_at(std::string_view table, uint64_t offset) {
  const std::string_view rest = part_of(table, offset, table.size());
  return up_to_nul(rest);
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {digits[byte >> 4], digits[byte & 15]};
  return hex;
}

std::string identity_of(const struct stat& file) {
  return fmt::format("{}:{} {} {}.{} {}.{}", file.st_dev, file.st_ino, file.st_size,
                     file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

ElfFile::ElfFile(const std::string& path) : path_(path) {
  if (path == "[vdso]") {
    bytes_ = own_vdso();
  } else {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0) fail_with_errno(path, "read");
    if (!S_ISREG(status.st_mode) || status.st_size == 0) fail("{}: not an ELF file", path);
    const auto mapped =
        std::make_shared<MappedFile>(file.get(), static_cast<size_t>(status.st_size), path);
    mapping_ = mapped;
    bytes_ = mapped->bytes();
    identity_ = identity_of(status);
  }
  read_headers();
}

ElfFile::ElfFile(std::string name, std::string_view bytes) : path_(std::move(name)), bytes_(bytes) {
  read_headers();
}

ElfFile::ElfFile(const ElfFile& outer, std::string unpacked)
    : path_(outer.path_), identity_(outer.identity_) {
  const auto owned = std::make_shared<std::string>(std::move(unpacked));
  mapping_ = owned;
  bytes_ = *owned;
  read_headers();
}

std::optional<ElfFile> ElfFile::try_open(const std::string& path) {
  // Most misses are missing files, and the first exception of a process is slow.
  struct stat status {};
  if (path != "[vdso]" && stat(path.c_str(), &status) != 0) return std::nullopt;
  try {
    return ElfFile(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<ElfFile> ElfFile::try_open(int descriptor, const std::string& path) {
  std::optional<ElfFile> file = try_open(fmt::format("/proc/self/fd/{}", descriptor));
  if (file) file->path_ = path;
  return file;
}

void ElfFile::read_headers() {
  if (!bytes_.starts_with(ELFMAG)) fail("{}: not an ELF file", path_);
  header_ = Reader(path_, bytes_).read<Elf64_Ehdr>("ELF header");
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    fail("{}: not a 64-bit little-endian ELF file", path_);
  }
  segments_ = read_table<Elf64_Phdr>(*this, header_.e_phoff, header_.e_phnum, "program headers");
  try {
    read_sections();
  } catch (const Error&) {
    // The loader ignores section headers, so a program with broken ones still runs.
    if (segments_.empty()) throw;
    sections_.clear();
  }
  read_build_id();
}

void ElfFile::read_sections() {
  if (header_.e_shoff == 0) return;
  // Numbers too large for the ELF header are in the first section's.
  const Elf64_Shdr first = read_table<Elf64_Shdr>(*this, header_.e_shoff, 1, "section headers")[0];
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  const uint64_t names = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  for (const auto& header :
       read_table<Elf64_Shdr>(*this, header_.e_shoff, count, "section headers")) {
    sections_.push_back({{}, header});
  }
  if (names >= sections_.size()) return;
  const std::string_view table = contents(sections_[names]);
  for (ElfSection& section : sections_) section.name = string_at(table, section.header.sh_name);
}

void ElfFile::read_build_id() {
  for (const ElfSection& section : sections_) {
    if (section.header.sh_type != SHT_NOTE || !build_id_.empty()) continue;
    build_id_ = build_id_in(part_of(bytes_, section.header.sh_offset, section.header.sh_size));
  }
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE || !build_id_.empty()) continue;
    build_id_ = build_id_in(part_of(bytes_, segment.p_offset, segment.p_filesz));
  }
}

const Elf64_Phdr* ElfFile::find_segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

std::optional<uint64_t> ElfFile::address_of_offset(uint64_t offset) const {
  // A segment is mapped from the start of its page, whose size only the offset can tell.
  constexpr uint64_t smallest_page = 4096;
  const auto* instructions = processor::instruction_set(header().e_machine);
  const uint64_t largest_page =
      instructions != nullptr ? instructions->largest_page_size : smallest_page;
  std::optional<uint64_t> address;
  for (const Elf64_Phdr& segment : segments_) {
    uint64_t first = segment.p_offset;
    for (uint64_t page = smallest_page; page <= largest_page; page *= 4) {
      if (offset % page == 0) first = segment.p_offset & -page;
    }
    const AddressRange stored{first, segment.p_offset + segment.p_filesz};
    if (segment.p_type != PT_LOAD || !stored.contains(offset)) continue;
    address = segment.p_vaddr + (offset - segment.p_offset);
    if ((segment.p_flags & PF_X) != 0) break;
  }
  return address;
}

uint64_t ElfFile::word_at(uint64_t address) const {
  uint64_t word = 0;
  const std::string_view bytes = bytes_at(address);
  if (bytes.size() >= sizeof word) std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

std::string_view ElfFile::bytes_at(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t distance = address - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || distance >= segment.p_filesz) continue;
    return part_of(bytes_, segment.p_offset + distance, segment.p_filesz - distance);
  }
  return {};
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfFile::find_section_of_type(uint32_t type) const {
  const auto found = std::ranges::find_if(
      sections_, [type](const ElfSection& section) { return section.header.sh_type == type; });
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view ElfFile::contents(const ElfSection& section) const {
  if (section.header.sh_type == SHT_NOBITS) return {};
  const std::string_view bytes = part_of(bytes_, section.header.sh_offset, section.header.sh_size);
  if (bytes.size() != section.header.sh_size) fail("{}: truncated section {}", path_, section.name);
  return bytes;
}

std::vector<ElfSymbol> ElfFile::symbols(uint32_t table_type) const {
  const ElfSection* table = find_section_of_type(table_type);
  if (table == nullptr) return {};
  if (table->header.sh_link >= sections_.size()) fail("{}: {} has no names", path_, table->name);
  const std::string_view names = contents(sections_[table->header.sh_link]);
  const ElfSection* versions =
      table_type == SHT_DYNSYM ? find_section_of_type(SHT_GNU_versym) : nullptr;
  Reader version_rows(path_, versions != nullptr ? contents(*versions) : "");
  Reader rows(path_, contents(*table));

  std::vector<ElfSymbol> symbols(rows.remaining() / sizeof(Elf64_Sym));
  for (ElfSymbol& symbol : symbols) {
    const auto row = rows.read<Elf64_Sym>("symbol");
    const std::string_view name = string_at(names, row.st_name);
    const size_t at = name.find('@');
    const bool is_old_version =
        version_rows.remaining() >= sizeof(uint16_t)
            ? (version_rows.read<uint16_t>("version") & hidden_version) != 0
            : at != std::string_view::npos && !name.substr(at).starts_with("@@");
    symbol = {.name = name.substr(0, at),
              .address = row.st_value,
              .size = row.st_size,
              .section = row.st_shndx,
              .type = static_cast<uint8_t>(ELF64_ST_TYPE(row.st_info)),
              .binding = static_cast<uint8_t>(ELF64_ST_BIND(row.st_info)),
              .is_old_version = is_old_version};
  }
  return symbols;
}

}  // namespace tally

#include "symbols/plt.h"

#include <algorithm>
#include <unordered_map>

#include "symbols/cursor.h"

namespace tally {
namespace {

constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
constexpr std::string_view jump_through_slot = "\xff\x25";
constexpr std::string_view push_index = "\x68";
constexpr std::string_view index_to_r11 = "\x41\xbb";  // mold's form of the push

bool is_plt(const ElfSection& section) {
  const std::string_view name = section.name;
  return name == ".plt" || name == ".plt.sec" || name == ".plt.got" || name == ".iplt";
}

struct PltRelocations {
  std::unordered_map<uint64_t, Elf64_Rela> by_slot;
  std::vector<Elf64_Rela> lazy;
};

PltRelocations read_plt_relocations(const ElfFile& file) {
  PltRelocations relocations;
  for (const ElfSection& section : file.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    for (Cursor rows("relocations", file.contents(section));
         rows.remaining() >= sizeof(Elf64_Rela);) {
      const auto row = rows.read<Elf64_Rela>();
      const auto type = ELF64_R_TYPE(row.r_info);
      if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE) {
        relocations.by_slot[row.r_offset] = row;
      }
      if (section.name == ".rela.plt") relocations.lazy.push_back(row);
    }
  }
  return relocations;
}

bool skip_prefix(std::string_view& code, std::string_view prefix) {
  if (!code.starts_with(prefix)) return false;
  code.remove_prefix(prefix.size());
  return true;
}

// The relocation of the slot that the stub jumps through, or whose index it gives to the binder.
const Elf64_Rela* relocation_of(std::string_view stub, uint64_t address,
                                const PltRelocations& relocations) {
  std::string_view code = stub;
  skip_prefix(code, endbr64);
  skip_prefix(code, "\xf2");  // bnd
  if (code.size() < 6) return nullptr;
  if (skip_prefix(code, jump_through_slot)) {
    const uint64_t next = address + (stub.size() - code.size()) + 4;
    const auto distance = static_cast<uint64_t>(Cursor("PLT", code).read<int32_t>());
    const auto found = relocations.by_slot.find(next + distance);
    return found == relocations.by_slot.end() ? nullptr : &found->second;
  }
  if (!skip_prefix(code, push_index) && !skip_prefix(code, index_to_r11)) return nullptr;
  const auto index = Cursor("PLT", code).read<uint32_t>();
  return index < relocations.lazy.size() ? &relocations.lazy[index] : nullptr;
}

// Not every linker sets sh_entsize. The short form is a jump and a two-byte no-op.
size_t stub_size(std::string_view code) {
  const bool is_short = code.size() >= 8 && code.starts_with(jump_through_slot) &&
                        code.substr(6).starts_with("\x66\x90");
  return is_short ? 8 : 16;
}

}  // namespace

std::vector<AddressRange> plt_ranges(const ElfFile& file) {
  std::vector<AddressRange> ranges;
  for (const ElfSection& section : file.sections()) {
    if (is_plt(section)) ranges.push_back(section.addresses());
  }
  std::ranges::sort(ranges, {}, &AddressRange::start);
  return ranges;
}

std::vector<PltStub> read_plt_stubs(const ElfFile& file) {
  const PltRelocations relocations = read_plt_relocations(file);
  const std::vector<ElfSymbol> symbols = file.symbols(SHT_DYNSYM);
  std::vector<PltStub> stubs;
  for (const AddressRange& range : plt_ranges(file)) {
    const std::string_view code = file.bytes_at(range.start).substr(0, range.end - range.start);
    const size_t size = stub_size(code);
    for (size_t at = 0; at < code.size(); at += size) {
      const std::string_view bytes = code.substr(at, size);
      PltStub& stub = stubs.emplace_back();
      stub.code = {range.start + at, range.start + at + bytes.size()};
      const Elf64_Rela* relocation = relocation_of(bytes, stub.code.start, relocations);
      if (relocation == nullptr) continue;
      if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
        stub.resolver = static_cast<uint64_t>(relocation->r_addend);
      } else if (ELF64_R_SYM(relocation->r_info) < symbols.size()) {
        stub.target = symbols[ELF64_R_SYM(relocation->r_info)].name;
      }
    }
  }
  return stubs;
}

}  // namespace tally

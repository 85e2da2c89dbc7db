// Does one job with tally's ELF and DWARF readers or with elfutils: for each module of a profile it
// reads the symbol tables and, of the units that ran, the line rows and the ranges of all functions
// and inlined calls. It prints its CPU time, and what it found so that the two can be compared.
//
//   readers addresses PROFILE > FILE
//   readers tally|elfutils < FILE

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/resource.h>

#include <ctime>
#include <iostream>
#include <set>

#include "base/file.h"
#include "profile/tally_file.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/ranges.h"

using namespace tally;

namespace {

struct Found {
  size_t symbols = 0;
  size_t units = 0;
  size_t scopes = 0;
} found;

void read_with_tally(const ElfFile& file, const std::vector<uint64_t>& addresses) {
  found.symbols += file.symbols(SHT_SYMTAB).size() + file.symbols(SHT_DYNSYM).size();
  if (!has_dwarf(file)) return;
  dwarf::DebugInfo debug_info(file, file.path(), [](const std::string&) {});
  const std::vector<dwarf::UnitRange> ranges = debug_info.ranges(dwarf::Units::Extent::indexed);
  std::set<uint64_t, std::greater<>> units;
  for (const uint64_t address : addresses) {
    if (const dwarf::UnitRange* range = row_holding(ranges, address)) units.insert(range->unit);
  }
  for (const uint64_t unit : units) found.scopes += debug_info.read_unit(unit).scopes.size();
  found.units += units.size();
}

// Like tally, it does not look inside types or other entries that hold no code.
void walk_scopes(Dwarf_Die parent, bool is_in_function) {
  Dwarf_Die entry;
  if (dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    const bool is_scope = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    bool has_code = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; is_scope && (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
      has_code |= start != 0 && start < end;
    }
    found.scopes += has_code;
    const bool is_class = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
    if (has_code || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
        (is_class && is_in_function)) {
      walk_scopes(entry, is_in_function || is_scope);
    }
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

void read_with_elfutils(const ElfFile& file, const std::vector<uint64_t>& addresses) {
  const Descriptor descriptor(open(file.path().c_str(), O_RDONLY));
  Elf* elf = elf_begin(descriptor.get(), ELF_C_READ_MMAP, nullptr);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header->sh_type != SHT_SYMTAB && header->sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int row = 0; gelf_getsym(table, row, &symbol) != nullptr; ++row) {
      found.symbols += elf_strptr(elf, header->sh_link, symbol.st_name) != nullptr;
    }
  }
  Dwarf* dwarf = dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
  std::set<Dwarf_Off> units;
  for (const uint64_t address : addresses) {
    Dwarf_Die unit;
    if (!dwarf_addrdie(dwarf, address, &unit) || !units.insert(dwarf_dieoffset(&unit)).second) {
      continue;
    }
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    dwarf_getsrclines(&unit, &lines, &count);
    walk_scopes(unit, false);
  }
  found.units += units.size();
  dwarf_end(dwarf);
  elf_end(elf);
}

void print_addresses(const std::string& path) {
  const Profile profile = decode_profile(path, read_file(path));
  for (const Module& module : profile.modules) {
    if (module.path.starts_with('[')) continue;
    std::cout << module.path;
    for (const Location& location : profile.locations) {
      if (location.module == profile.modules.id_of(module)) std::cout << ' ' << location.address;
    }
    std::cout << " 0\n";
  }
}

}  // namespace

int main(int, char** argv) {
  const std::string_view mode = argv[1];
  if (mode == "addresses") return print_addresses(argv[2]), 0;
  elf_version(EV_CURRENT);
  std::clock_t spent = 0;
  for (std::string path; std::cin >> path;) {
    std::vector<uint64_t> addresses;
    for (uint64_t address = 0; std::cin >> address && address != 0;) addresses.push_back(address);
    const ElfFile binary(path);
    const std::clock_t start = std::clock();
    const ElfFile file = find_debug_file(binary).value_or(binary);
    (mode == "tally" ? read_with_tally : read_with_elfutils)(file, addresses);
    spent += std::clock() - start;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << spent * 1000 / CLOCKS_PER_SEC << " ms, " << usage.ru_maxrss / 1000 << " MB; "
            << found.symbols << " symbols, " << found.units << " units, " << found.scopes
            << " scopes\n";
}

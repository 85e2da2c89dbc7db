#include "symbols/plt.h"

#include <algorithm>
#include <unordered_map>

#include "base/reader.h"
#include "processor/instruction_set.h"

namespace tally {
namespace {

using processor::InstructionSet;
using processor::SlotRelocation;

bool is_plt(const ElfSection& section) {
  const std::string_view name = section.name;
  return name == ".plt" || name == ".plt.sec" || name == ".plt.got" || name == ".iplt";
}

struct PltRelocations {
  std::unordered_map<uint64_t, Elf64_Rela> by_slot;
  std::vector<Elf64_Rela> lazy;
};

PltRelocations read_plt_relocations(const ElfFile& file, const InstructionSet& instructions) {
  PltRelocations relocations;
  for (const ElfSection& section : file.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    for (Reader rows("relocations", file.contents(section));
         rows.remaining() >= sizeof(Elf64_Rela);) {
      const auto row = rows.read<Elf64_Rela>();
      if (instructions.kind_of_relocation(ELF64_R_TYPE(row.r_info)) != SlotRelocation::none) {
        relocations.by_slot[row.r_offset] = row;
      }
      if (section.name == ".rela.plt") relocations.lazy.push_back(row);
    }
  }
  return relocations;
}

// The relocation of the slot that the stub jumps through, or whose index it gives to the binder.
const Elf64_Rela* relocation_of(const processor::StubTarget& target,
                                const PltRelocations& relocations) {
  const auto [slot, index] = target;
  if (index) return *index < relocations.lazy.size() ? &relocations.lazy[*index] : nullptr;
  const auto found = slot ? relocations.by_slot.find(*slot) : relocations.by_slot.end();
  return found == relocations.by_slot.end() ? nullptr : &found->second;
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
  const InstructionSet* instructions = processor::instruction_set(file.header().e_machine);
  if (instructions == nullptr) return {};
  const PltRelocations relocations = read_plt_relocations(file, *instructions);
  const std::vector<ElfSymbol> symbols = file.symbols(SHT_DYNSYM);
  std::vector<PltStub> stubs;
  for (const AddressRange& range : plt_ranges(file)) {
    const std::string_view code = file.bytes_at(range.start).substr(0, range.end - range.start);
    for (size_t at = 0, size = 0; at < code.size(); at += size) {
      size = instructions->size_of_stub(code, at);
      const std::string_view bytes = code.substr(at, size);
      PltStub& stub = stubs.emplace_back();
      stub.code = {range.start + at, range.start + at + bytes.size()};
      const Elf64_Rela* relocation =
          relocation_of(instructions->target_of_stub(bytes, stub.code.start), relocations);
      if (relocation == nullptr) continue;
      if (instructions->kind_of_relocation(ELF64_R_TYPE(relocation->r_info)) ==
          SlotRelocation::by_resolver) {
        stub.resolver = static_cast<uint64_t>(relocation->r_addend);
      } else if (ELF64_R_SYM(relocation->r_info) < symbols.size()) {
        stub.target = symbols[ELF64_R_SYM(relocation->r_info)].name;
      }
    }
  }
  return stubs;
}

}  // namespace tally

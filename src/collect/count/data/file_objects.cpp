#include "collect/count/data/file_objects.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "collect/heap/allocators.h"
#include "freestanding/system.h"
#include "profile/allocator_names.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

namespace tally {

using freestanding::align_down;
using freestanding::align_up;
using recording::CodePart;

namespace {

// By its mangled name, since demangling all of a large program's would take long.
bool is_of_standard_library(std::string_view symbol) {
  constexpr std::string_view starts[] = {"_ZNSt",    "_ZNKSt",        "_ZSt",           "_ZNSa",
                                         "_ZNSs",    "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx", "_ZN5alloc",
                                         "_ZN4core", "_ZN3std",       "_ZN9hashbrown",  "_Znw",
                                         "_Zna",     "_gfortran"};
  if (std::ranges::any_of(starts, [&](auto start) { return symbol.starts_with(start); }))
    return true;
  if (!symbol.starts_with("_R") && symbol.find("$LT$") == symbol.npos) return false;
  const std::string name = short_name(symbol);
  const std::string_view path = std::string_view(name).substr(name.starts_with('<') ? 1 : 0);
  return path.starts_with("alloc::") || path.starts_with("core::") || path.starts_with("std::") ||
         path.starts_with("hashbrown::") || path.find(" as alloc::") != path.npos ||
         is_allocator_wrapper(name);
}

}  // namespace

bool is_wrapper_symbol(std::string_view symbol) {
  if (symbol.find("lloc") == symbol.npos && symbol.find("dup") == symbol.npos) return false;
  return is_named_like_malloc(short_name(symbol)) || is_allocator_wrapper(symbol);
}

bool is_library_of_system(std::string_view path) {
  constexpr std::string_view runtimes[] = {"libc.so", "libstdc++.", "libc++", "libgfortran.",
                                           "libstd-", "libgomp.",   "ld-"};
  const std::string_view name = base_name(path);
  return name.find(".so") != name.npos &&
         (path.starts_with("/usr/lib") || path.starts_with("/lib") ||
          std::ranges::any_of(runtimes, [&](auto start) { return name.starts_with(start); }));
}

AddressRange image_of(const ElfFile& file) {
  AddressRange image{UINT64_MAX, 0};
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    image.start = std::min(image.start, align_down(segment.p_vaddr, freestanding::page_size));
    image.end =
        std::max(image.end, align_up(segment.p_vaddr + segment.p_memsz, freestanding::page_size));
  }
  return image.start < image.end ? image : AddressRange{};
}

std::vector<ElfSymbol> variable_symbols(const ElfFile& file, const ElfFile* debug_file) {
  const ElfFile& fullest = debug_file != nullptr && !has_symbol_table(file) ? *debug_file : file;
  std::vector<ElfSymbol> all =
      has_symbol_table(fullest) ? fullest.symbols(SHT_SYMTAB) : file.symbols(SHT_DYNSYM);
  const AddressRange image = image_of(file);
  const Elf64_Phdr* per_thread = file.find_segment(PT_TLS);
  std::erase_if(all, [&](const ElfSymbol& symbol) {
    if (symbol.size == 0 || symbol.section == SHN_UNDEF || symbol.section == SHN_ABS) return true;
    const AddressRange room = symbol.type == STT_TLS && per_thread != nullptr
                                  ? AddressRange{0, per_thread->p_memsz}
                              : symbol.type == STT_OBJECT ? image
                                                          : AddressRange{};
    return !room.contains(symbol.address) || symbol.size > room.end - symbol.address;
  });
  // Of aliases, the largest, and then the one with the plainest name.
  std::ranges::sort(all, {}, [](const ElfSymbol& symbol) {
    return std::tuple(symbol.type == STT_TLS, symbol.address, ~symbol.size, symbol.name.size(),
                      symbol.name);
  });
  std::vector<ElfSymbol> variables;
  for (const ElfSymbol& symbol : all) {
    if (variables.empty() || variables.back().type != symbol.type ||
        symbol.address >= variables.back().address + variables.back().size)
      variables.push_back(symbol);
  }
  for (ElfSymbol& symbol : variables) {
    if (symbol.type != STT_TLS) continue;
    const uint64_t alignment = std::max<uint64_t>(per_thread->p_align, 1);
    symbol.address -=
        align_up(per_thread->p_vaddr + per_thread->p_memsz, alignment) - per_thread->p_vaddr;
  }
  return variables;
}

void mark_roles(const ElfFile& file, std::span<const ElfSymbol> symbols, std::span<CodePart> parts,
                recording::FileTable& table) {
  const auto part_at = [&](uint64_t address) {
    const auto part = std::ranges::partition_point(
        parts, [&](const CodePart& each) { return each.start < address; });
    return part != parts.end() && part->start == address ? &*part : nullptr;
  };
  for (const ElfSymbol& symbol : symbols) {
    if (table.is_system_library) break;
    if (!is_of_standard_library(symbol.name) && !is_wrapper_symbol(symbol.name)) continue;
    if (CodePart* part = part_at(symbol.address)) part->passes_on = 1;
  }
  std::vector<uint32_t> hooks{0};
  std::vector<std::string> no_pools;
  for (const auto& [address, allocator] : find_allocators(file, symbols, {}, no_pools)) {
    CodePart* part = part_at(address);
    // The malloc within strdup knows the size.
    if (part == nullptr ||
        static_cast<heap::HookKind>(allocator.hook.kind) == heap::HookKind::duplicate)
      continue;
    const auto bits = std::bit_cast<uint32_t>(allocator.hook);
    const auto number =
        static_cast<size_t>(std::find(hooks.begin() + 1, hooks.end(), bits) - hooks.begin());
    if (number == std::size(table.hooks)) continue;
    if (number == hooks.size()) hooks.push_back(bits);
    table.hooks[number] = allocator.hook;
    part->hook = number;
  }
}

}  // namespace tally

#include "engine/support/elf_image.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tally::engine {
namespace {

bool map_segment(int file, const Elf64_Phdr& segment, uint64_t bias) {
  const uint64_t start = align_down(bias + segment.p_vaddr, page_size);
  const uint64_t file_end = bias + segment.p_vaddr + segment.p_filesz;
  const uint64_t zero_start = segment.p_filesz == 0 ? start : align_up(file_end, page_size);
  const uint64_t end = align_up(bias + segment.p_vaddr + segment.p_memsz, page_size);
  const int protection = protection_of(segment);
  const auto map = [&](uint64_t from, uint64_t to, int flags, int source, uint64_t offset) {
    return from >= to || !is_error(system_call(SYS_mmap, from, to - from, protection,
                                               MAP_PRIVATE | MAP_FIXED | flags, source, offset));
  };
  if (!map(start, zero_start, 0, file, align_down(segment.p_offset, page_size))) return false;
  if (segment.p_memsz > segment.p_filesz && zero_start > file_end &&
      (protection & PROT_WRITE) != 0) {
    std::memset(pointer(file_end), 0, zero_start - file_end);
  }
  return map(zero_start, end, MAP_ANONYMOUS, -1, 0);
}

// An even word is an address, and an odd one a bitmap of the 63 places that follow.
void apply_packed_relocations(uint64_t bias, std::span<const uint64_t> words) {
  uint64_t* place = nullptr;
  for (uint64_t word : words) {
    const bool is_bitmap = (word & 1) != 0;
    if (!is_bitmap) place = pointer<uint64_t>(bias + word);
    word = is_bitmap ? word >> 1 : 1;
    for (uint64_t* next = place; word != 0; word >>= 1, ++next) {
      if ((word & 1) != 0) *next += bias;
    }
    place += is_bitmap ? 63 : 1;
  }
}

}  // namespace

int protection_of(const Elf64_Phdr& segment) {
  // The translator has to read what the program executes.
  return ((segment.p_flags & (PF_R | PF_X)) != 0 ? PROT_READ : 0) |
         ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

bool ElfImage::read(int file) {
  if (system_call(SYS_pread64, file, &header, sizeof header, 0) != sizeof header) return false;
  const auto size = static_cast<int64_t>(header.e_phnum * sizeof(Elf64_Phdr));
  if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
      header.e_phentsize != sizeof(Elf64_Phdr) || size > int64_t{sizeof segment_array} ||
      system_call(SYS_pread64, file, segment_array, size, header.e_phoff) != size) {
    return false;
  }
  struct stat status {};
  system_call(SYS_fstat, file, &status);
  return find_segment(PT_LOAD) != nullptr &&
         std::ranges::none_of(segments(), [&](const Elf64_Phdr& segment) {
           return segment.p_type == PT_LOAD && segment.p_filesz != 0 &&
                  segment.p_offset + segment.p_filesz > static_cast<uint64_t>(status.st_size);
         });
}

const Elf64_Phdr* ElfImage::find_segment(uint32_t type) const {
  for (const Elf64_Phdr& segment : segments()) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

bool ElfImage::read_loader_path(int file, std::span<char> path) const {
  const Elf64_Phdr* segment = find_segment(PT_INTERP);
  if (segment == nullptr) return false;
  const int64_t size = system_call(SYS_pread64, file, path.data(),
                                   std::min(segment->p_filesz, path.size() - 1), segment->p_offset);
  path[std::max<int64_t>(size, 0)] = '\0';
  return true;
}

uint64_t ElfImage::lowest_address() const {
  return align_down(bias + find_segment(PT_LOAD)->p_vaddr, page_size);
}

uint64_t ElfImage::highest_address() const {
  uint64_t end = 0;
  for (const Elf64_Phdr& segment : segments()) {
    if (segment.p_type == PT_LOAD) end = std::max(end, segment.p_vaddr + segment.p_memsz);
  }
  return align_up(bias + end, page_size);
}

bool ElfImage::map(int file, uint64_t preferred) {
  if (header.e_type == ET_DYN) {
    uint64_t alignment = page_size;
    for (const Elf64_Phdr& segment : segments()) {
      if (segment.p_type == PT_LOAD && std::has_single_bit(segment.p_align)) {
        alignment = std::max(alignment, segment.p_align);
      }
    }
    const uint64_t span = size() + alignment - page_size;
    const int64_t free_space =
        system_call(SYS_mmap, preferred, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_error(free_space)) return false;
    system_call(SYS_munmap, free_space, span);
    bias = align_up(free_space - lowest_address(), alignment);
  }
  return std::ranges::all_of(segments(), [&](const Elf64_Phdr& segment) {
    return segment.p_type != PT_LOAD || map_segment(file, segment, bias);
  });
}

void relocate(uint64_t bias, const Elf64_Dyn* dynamic, uint64_t (*import)(const char* name)) {
  // Older headers lack these two.
  constexpr int64_t packed_size = 35;
  constexpr int64_t packed_table = 36;
  uint64_t values[packed_table + 1] = {};
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag <= packed_table) values[dynamic->d_tag] = dynamic->d_un.d_val;
  }
  const auto apply = [&](uint64_t table, uint64_t size) {
    for (const Elf64_Rela& entry :
         std::span(pointer<Elf64_Rela>(bias + table), size / sizeof(Elf64_Rela))) {
      uint64_t base = bias;
      if (const size_t index = ELF64_R_SYM(entry.r_info); index != 0) {
        const Elf64_Sym& symbol = pointer<Elf64_Sym>(bias + values[DT_SYMTAB])[index];
        base = symbol.st_shndx != SHN_UNDEF
                   ? bias + symbol.st_value
                   : import(pointer<char>(bias + values[DT_STRTAB] + symbol.st_name));
      }
      if (ELF64_R_TYPE(entry.r_info) != R_X86_64_NONE)
        *pointer<uint64_t>(bias + entry.r_offset) = base + entry.r_addend;
    }
  };
  apply(values[DT_RELA], values[DT_RELASZ]);
  apply(values[DT_JMPREL], values[DT_PLTRELSZ]);
  apply_packed_relocations(
      bias, {pointer<uint64_t>(bias + values[packed_table]), values[packed_size] / 8});
}

}  // namespace tally::engine

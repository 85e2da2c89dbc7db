#include "runtime/profiler/loaded_object.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "freestanding/file.h"
#include "unwind/walk.h"

namespace tally::profiler {

using namespace freestanding;

namespace {

unwind::FrameTable static_program_table;
std::atomic<bool> static_program_is_indexed;

const Elf64_Phdr* segment_of_type(std::span<const Elf64_Phdr> segments, uint32_t type) {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

std::optional<Elf64_Shdr> eh_frame_of_program() {
  const OpenFile file("/proc/self/exe");
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  if (!file.read_at(0, header) ||
      !file.read_at(header.e_shoff + header.e_shstrndx * sizeof names, names))
    return {};
  for (size_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr section{};
    char name[sizeof ".eh_frame"] = {};
    if (file.read_at(header.e_shoff + index * sizeof section, section) &&
        file.read_at(names.sh_offset + section.sh_name, name) &&
        std::memcmp(name, ".eh_frame", sizeof name) == 0) {
      return section;
    }
  }
  return std::nullopt;
}

struct Placement {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;
  const char* name = "";
};

#if __GLIBC_PREREQ(2, 35)
std::optional<Placement> placement_around(uint64_t address) {
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  return Placement{reinterpret_cast<uint64_t>(found.dlfo_map_start),
                   reinterpret_cast<uint64_t>(found.dlfo_map_end), found.dlfo_link_map->l_addr,
                   found.dlfo_link_map->l_name};
}
#else
// Older glibc lists its objects only under the loader's lock.
std::optional<Placement> placement_around(uint64_t address) {
  struct Search {
    uint64_t address;
    Placement last;
  } search{address};
  const auto holds_address = [](dl_phdr_info* object, size_t, void* data) -> int {
    auto& [wanted, last] = *static_cast<Search*>(data);
    last = {UINT64_MAX, 0, object->dlpi_addr, object->dlpi_name};
    for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      last.start = std::min(last.start, (last.bias + segment.p_vaddr) & ~(page_size - 1));
      last.end = std::max(last.end, last.bias + segment.p_vaddr + segment.p_memsz);
    }
    return last.start <= wanted && wanted < last.end;
  };
  if (dl_iterate_phdr(holds_address, &search) == 0) return std::nullopt;
  return search.last;
}
#endif

}  // namespace

std::optional<LoadedObject> LoadedObject::at(uint64_t address) {
  const std::optional<Placement> found = placement_around(address);
  if (!found) return std::nullopt;
  LoadedObject object;
  object.start_ = found->start;
  object.end_ = found->end;
  object.bias_ = found->bias;
  object.name_ = found->name;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(found->start);
  if (object.contains(getauxval(AT_ENTRY))) {
    object.segments_ = {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)),
                        getauxval(AT_PHNUM)};
    object.entry_ = getauxval(AT_ENTRY);
  } else if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
    object.segments_ = {reinterpret_cast<const Elf64_Phdr*>(object.start_ + header.e_phoff),
                        header.e_phnum};
    object.entry_ = header.e_entry != 0 ? object.bias_ + header.e_entry : 0;
  }
  return object;
}

void LoadedObject::index_static_program() {
  const auto program = at(getauxval(AT_ENTRY));
  if (static_program_is_indexed || !program) return;
  if (segment_of_type(program->segments_, PT_GNU_EH_FRAME) != nullptr) return;
  const auto section = eh_frame_of_program();
  if (!section) return;
  unwind::Section frames = program->loaded_from(program->bias_ + section->sh_addr);
  frames.size = std::min(frames.size, section->sh_size);
  static_program_table = unwind::FrameTable(frames);
  const size_t capacity = static_program_table.index_capacity();
  auto* storage = map_pages<unwind::IndexEntry>(capacity);
  if (storage == nullptr) return;
  static_program_table.build_index({storage, capacity});
  static_program_is_indexed = true;
}

std::string_view LoadedObject::build_id() const {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE) continue;
    const unwind::Section loaded = loaded_from(bias_ + segment.p_vaddr);
    for (auto notes = unwind::Cursor(loaded, 0).take(segment.p_filesz); !notes.at_end();) {
      const auto note = notes.read<Elf64_Nhdr>();
      const auto owner = notes.take(padded(note.n_namesz)).read<uint32_t>();
      const size_t value = notes.take(padded(note.n_descsz)).offset();
      if (!notes.failed() && note.n_type == NT_GNU_BUILD_ID && std::memcmp(&owner, "GNU", 4) == 0) {
        return {reinterpret_cast<const char*>(loaded.bytes) + value, note.n_descsz};
      }
    }
  }
  return {};
}

bool LoadedObject::is_entry_point(uint64_t address) const {
  return unwind::is_start_code(entry_, address);
}

unwind::FrameTable LoadedObject::frame_table() const {
  const Elf64_Phdr* segment = segment_of_type(segments_, PT_GNU_EH_FRAME);
  if (segment == nullptr)
    return static_program_is_indexed ? static_program_table : unwind::FrameTable();
  const unwind::Section header = loaded_from(bias_ + segment->p_vaddr);
  unwind::FrameTable table(loaded_from(unwind::FrameTable::frames_address(header).value_or(0)));
  table.use_header(header);
  return table;
}

// From the address to the end of its segment.
unwind::Section LoadedObject::loaded_from(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t inside = address - bias_ - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && inside < segment.p_filesz) {
      return {reinterpret_cast<const uint8_t*>(address), segment.p_filesz - inside, address};
    }
  }
  return {};
}

}  // namespace tally::profiler

#include "collect/heap/heap_modules.h"

#include <bit>

#include "base/text.h"
#include "collect/patch/free_pages.h"
#include "collect/patch/trampolines.h"
#include "collect/perf/proc_files.h"
#include "collect/probe/special_functions.h"
#include "symbols/debug_file.h"

namespace tally {
namespace {

constexpr heap::Hook notice(heap::HookKind kind, uint32_t pointer = heap::Hook::no_argument,
                            uint32_t size = heap::Hook::no_argument) {
  return {.kind = static_cast<uint32_t>(kind), .size = size, .pointer = pointer};
}

struct Noticed {
  std::string_view name;
  heap::Hook hook;
  bool is_of_c_library = true;  // another's function of that name may be anything
};

constexpr Noticed noticed_functions[] = {
    {"_dl_debug_state", notice(heap::HookKind::modules_changed), false},
    {"_Unwind_RaiseException", notice(heap::HookKind::reads_stack), false},
    {"_Unwind_ForcedUnwind", notice(heap::HookKind::reads_stack), false},
    {"mmap", notice(heap::HookKind::map, 0, 1)},
    {"mremap", notice(heap::HookKind::remap, 0, 2)},
    {"munmap", notice(heap::HookKind::unmap)},
    {"_exit", notice(heap::HookKind::process_ends)},
    {"execve", notice(heap::HookKind::execs, 0)},
    {"execveat", notice(heap::HookKind::execs_at, 1)},
    {"fexecve", notice(heap::HookKind::execs_at)},
    {"prctl", notice(heap::HookKind::calls_prctl)},
    {"syscall", notice(heap::HookKind::calls_syscall)},
};

// Static programs have the section but no header, and some stripped ones only the header.
void find_frames(const ElfFile& binary, heap::Module& layout) {
  if (const Elf64_Phdr* segment = binary.find_segment(PT_GNU_EH_FRAME))
    layout.frames_header = {segment->p_vaddr, segment->p_filesz};
  const std::string_view header = binary.bytes_at(layout.frames_header.start);
  const ElfSection* section = binary.find_section(".eh_frame");
  const uint64_t start =
      section != nullptr
          ? section->header.sh_addr
          : unwind::FrameTable::frames_address({reinterpret_cast<const uint8_t*>(header.data()),
                                                std::min(header.size(), layout.frames_header.size),
                                                layout.frames_header.start})
                .value_or(0);
  if (start == 0) return;
  layout.frames = {start, std::min<uint64_t>(binary.bytes_at(start).size(),
                                             section != nullptr ? section->header.sh_size : ~0UL)};
}

heap::Module as_loaded(heap::Module module, const MappedCode& mapping, uint64_t bias) {
  module.code = {mapping.start, mapping.end - mapping.start};
  module.origin += bias;
  for (uint64_t* address : {&module.entry, &module.frames.start, &module.frames_header.start,
                            &module.clean_ups[0], &module.clean_ups[1]}) {
    if (*address != 0) *address += bias;
  }
  return module;
}

}  // namespace

HeapModules::HeapModules(uint64_t hook_routine, std::vector<PoolFunction> pools)
    : hook_routine_(hook_routine), pools_(std::move(pools)) {
  for (const PoolFunction& pool : pools_) unmatched_pools_.push_back(pool.glob);
}

void HeapModules::study(File& file, const ElfFile& binary) {
  heap::Module& layout = file.layout;
  layout.origin = loaded_range(binary, 0).start;
  layout.entry = binary.header().e_entry;
  find_frames(binary, layout);
  if (!file.code->is_held()) return;
  if (binary.find_section(".gopclntab") != nullptr) {
    warnings_.insert(fmt::format("{} is in Go, whose own heap and child processes are not recorded",
                                 binary.path()));
  }
  const std::optional<ElfFile> debug_file = find_debug_file(binary);
  const std::vector<ElfSymbol> symbols = code_symbols(binary, debug_file ? &*debug_file : nullptr);
  layout.clean_ups[0] = address_of_symbol("_ZN9__gnu_cxx9__freeresEv", symbols);
  layout.clean_ups[1] = address_of_symbol("__libc_freeres", symbols);

  std::map<uint64_t, PatchedFunction> chosen;
  const bool is_libc = is_c_library(symbols);
  file.keeps_own_blocks = is_libc && layout.clean_ups[1] == 0;
  for (const ElfSymbol& symbol : symbols) {
    const auto noticed = std::ranges::find(noticed_functions, symbol.name, &Noticed::name);
    if (noticed != std::end(noticed_functions) && (is_libc || !noticed->is_of_c_library))
      chosen[symbol.address] = {.name = std::string(symbol.name),
                                .hook = std::bit_cast<uint32_t>(noticed->hook)};
  }
  for (const auto& [entry, allocator] :
       find_allocators(binary, symbols, pools_, unmatched_pools_)) {
    chosen[entry] = {.name = allocator.is_shim ? "" : allocator.name,
                     .hook = std::bit_cast<uint32_t>(allocator.hook)};
    file.has_allocator = true;
  }
  PatchPlan& plan = file.plan.emplace(PatchPlan{binary});
  plan_patches(plan, debug_file ? &*debug_file : nullptr, std::move(chosen),
               ReturnAddressLoads::left_alone);
  for (const auto& [name, reason] : plan.refused) {
    warnings_.insert(fmt::format("calls of {} in {} are missed: it cannot be patched, as {}", name,
                                 base_name(binary.path()), reason));
  }
  file.trampoline_size = emit_trampolines(plan, {.code_address = layout.origin}).code.size();
}

const HeapModules::File* HeapModules::file_at(pid_t process, const MappedCode& mapping) {
  CodeFile& code = code_files_.open(process, mapping);
  const auto [known, is_new] = known_.try_emplace(&code);
  if (!is_new || code.is_generated() || files_.size() == heap::Place::most_files)
    return known->second;
  File& file = files_.emplace_back(File{&code, {.file = files_.size()}});
  known->second = &file;
  try {
    const std::optional<ElfFile> binary = code.reopen();
    if (!binary) fail("it was replaced, or is not a readable 64-bit binary");
    study(file, *binary);
  } catch (const Error& error) {
    file.plan.reset();
    warnings_.insert(fmt::format("any allocator in {} is missed: {}", mapping.path, error.what()));
  }
  return &file;
}

// Returns false if the recorder must first map pages for it. Modules take their turns by address.
bool HeapModules::patch(const File& file, uint64_t bias, const MappedCode& mapping,
                        const std::vector<MappedCode>& map, const ProcessMemory& memory,
                        heap::Mailbox& mailbox) {
  if (!file.plan || file.plan->functions.empty()) return true;
  const PatchPlan& plan = *file.plan;
  const uint64_t first = plan.functions[0].entry;
  const uint64_t pages = mailbox.numbers[1];
  if (!AddressRange{mapping.start, mapping.end}.contains(bias + first) ||
      (pages != 0 && mapping.start < mailbox.modules.wanted_for) ||
      memory.read(bias + first, 2) != plan.file.bytes_at(first).substr(0, 2)) {
    return true;
  }
  if (pages == 0 || mapping.start != mailbox.modules.wanted_for) {
    const auto free = free_pages_near(map, loaded_range(plan.file, bias), file.trampoline_size);
    if (!free) fail("there are no free addresses near it");
    mailbox.modules = {.wanted_pages = {*free, file.trampoline_size}, .wanted_for = mapping.start};
    return false;
  }
  const Trampolines trampolines = emit_trampolines(plan, {bias, pages, {.enter = hook_routine_}});
  memory.write(pages, trampolines.code.data(), trampolines.code.size());
  for (const meter::Patch& jump : trampolines.patches)
    memory.write(jump.address, jump.replacement, sizeof jump.replacement);
  return true;
}

void HeapModules::list_modules(heap::Mailbox& mailbox) {
  std::vector<heap::Module> modules;
  try {
    const ProcessMemory memory(mailbox.tid);
    const std::vector<MappedCode> map = memory_map_of(mailbox.tid);
    for (const MappedCode& mapping : map) {
      const File* file = mapping.is_executable ? file_at(mailbox.tid, mapping) : nullptr;
      if (file == nullptr || modules.size() == heap::most_modules) continue;
      const uint64_t bias = mapping.start - file->code->address_of_offset(mapping.offset);
      try {
        if (!patch(*file, bias, mapping, map, memory, mailbox)) return;
      } catch (const Error& error) {
        warnings_.insert(
            fmt::format("any allocator in {} is missed: {}", mapping.path, error.what()));
      }
      modules.push_back(as_loaded(file->layout, mapping, bias));
    }
    memory.write(mailbox.numbers[0], modules.data(), modules.size() * sizeof(heap::Module));
  } catch (const Error& error) {
    modules.clear();
    if (!has_process_ended(mailbox.pid))
      warnings_.insert(fmt::format("a process's new libraries are missed: {}", error.what()));
  }
  mailbox.modules = {.count = modules.size()};
}

void HeapModules::describe_frame(heap::Mailbox& mailbox) {
  mailbox.frame = {};
  const uint64_t place = mailbox.numbers[0];
  if (heap::Place::file_of(place) >= files_.size()) return;
  const File& file = files_[heap::Place::file_of(place)];
  if (const auto shape =
          file.code->inferred_frame(file.layout.origin + static_cast<uint32_t>(place))) {
    mailbox.frame = {true, shape->base == processor::frame_pointer, shape->size,
                     shape->saved_frame_pointer.value_or(0)};
  }
}

std::set<std::string> HeapModules::warnings() const {
  std::set<std::string> all = warnings_;
  for (const std::string& glob : unmatched_pools_)
    all.insert(
        fmt::format("no function matches '{}'; it may be inlined, stripped or misspelt", glob));
  if (!files_.empty() && std::ranges::none_of(files_, &File::has_allocator))
    all.insert(
        "no allocator was found: a static program needs its symbols, and --alloc names others");
  return all;
}

}  // namespace tally

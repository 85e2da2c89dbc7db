#include "runtime/heap/modules.h"

#include <algorithm>

#include "runtime/heap/link.h"
#include "runtime/heap/tables.h"

namespace tally::heap {
namespace {

// tally writes the one that is not current.
struct ModuleList {
  size_t count;
  Module rows[most_modules];  // sorted

  std::span<const Module> modules() const { return {rows, std::min(count, most_modules)}; }
  const Module* around(uint64_t address) const {
    const auto all = modules();
    const auto found = std::ranges::partition_point(
        all, [&](const Module& module) { return module.code.start + module.code.size <= address; });
    return found != all.end() && found->code.start <= address ? &*found : nullptr;
  }
};
ModuleList module_lists[2];
std::atomic<uint32_t> list_version;

struct TrampolinePages {
  Extent pages;
  uint64_t module_start;
};
List<TrampolinePages, AtFork::copied> trampoline_pages;

// A static program has no index of its frames.
unwind::FrameTable indexed_table;

unwind::Section as_section(Extent extent) {
  return {pointer(extent.start), extent.size, extent.start};
}

void index_frames(const Module& module) {
  unwind::FrameTable table(as_section(module.frames));
  const size_t capacity = table.index_capacity();
  auto* const storage = map_pages<unwind::IndexEntry>(capacity);
  if (storage == nullptr) return;
  table.build_index({storage, capacity});
  indexed_table = table;
}

bool map_trampoline_pages(const ModulesAnswer& answer) {
  const auto [start, size] = answer.wanted_pages;
  const int64_t address =
      system_call(SYS_mmap, start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (static_cast<uint64_t>(address) != start) {
    if (!is_error(address)) system_call(SYS_munmap, address, size);
    return false;
  }
  if (trampoline_pages.reserve(trampoline_pages.size() + 1))
    trampoline_pages.add({answer.wanted_pages, answer.wanted_for});
  return true;
}

bool fetch_modules(ModuleList& list) {
  constexpr int most_failures = 16;  // another thread may take the addresses that tally found free
  Question question(Request::list_modules);
  if (!question) return false;
  question->numbers[0] = address_of(list.rows);
  question->numbers[1] = 0;
  for (int failures = 0; failures < most_failures && question.ask();) {
    const ModulesAnswer answer = question->modules;
    list.count = answer.count;
    if (answer.wanted_pages.size == 0) return answer.count != 0;
    const bool is_mapped = map_trampoline_pages(answer);
    question->numbers[1] = is_mapped ? answer.wanted_pages.start : 0;
    failures += is_mapped ? 0 : 1;
  }
  session().problems |= out_of_memory;
  return false;
}

void free_trampolines_of_unloaded(const ModuleList& list) {
  size_t kept = 0;
  for (const TrampolinePages& row : trampoline_pages.items()) {
    if (list.around(row.module_start) != nullptr) {
      trampoline_pages[kept++] = row;
    } else {
      system_call(SYS_munmap, row.pages.start, row.pages.size);
    }
  }
  trampoline_pages.set_size(kept);
}

}  // namespace

constinit std::atomic<uint32_t> unloadings;

void refresh_modules() {
  const ModuleList& before = module_lists[list_version % 2];
  ModuleList& after = module_lists[(list_version + 1) % 2];
  if (!fetch_modules(after)) return;
  const bool has_lost_code = std::ranges::any_of(before.modules(), [&](const Module& module) {
    const Module* now = after.around(module.code.start);
    return now == nullptr || now->file != module.file || now->origin != module.origin;
  });
  for (const Module& module : after.modules()) {
    const bool lacks_index = module.frames_header.size == 0 && module.frames.size != 0;
    if (lacks_index && before.count == 0 && indexed_table.frames().size == 0) index_frames(module);
  }
  ++list_version;
  if (!has_lost_code) return;
  ++unloadings;
  free_trampolines_of_unloaded(after);
}

std::optional<Module> module_around(uint64_t address) {
  while (true) {
    const uint32_t version = list_version;
    const Module* found = module_lists[version % 2].around(address);
    const auto copy = found != nullptr ? std::optional(*found) : std::nullopt;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (version == list_version) return copy;
  }
}

unwind::FrameTable frame_table_of(const Module& module) {
  if (module.frames.start == indexed_table.frames().address) return indexed_table;
  unwind::FrameTable table(as_section(module.frames));
  table.use_header(as_section(module.frames_header));
  return table;
}

uint64_t place_of(uint64_t address, const std::optional<Module>& module) {
  return module ? Place::of(module->file, static_cast<uint32_t>(address - module->origin))
                : address % Place::in_file;
}

[[gnu::force_align_arg_pointer, gnu::noinline]] void run_clean_ups() {
  for (size_t stage = 0; stage < std::size(Module{}.clean_ups); ++stage) {
    for (const Module& module : module_lists[list_version % 2].modules()) {
      if (module.clean_ups[stage] != 0) pointer<void()>(module.clean_ups[stage])();
    }
  }
}

}  // namespace tally::heap

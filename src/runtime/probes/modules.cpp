#include "runtime/probes/modules.h"

#include <link.h>
#include <linux/futex.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "recording/meter/patches.h"
#include "runtime/meter/attachment.h"
#include "runtime/probes/backtraces.h"
#include "runtime/probes/stubs.h"

#pragma weak _r_debug
extern "C" [[gnu::weak]] r_debug* _dl_debug_addr;  // musl's

namespace tally::meter {
namespace {

struct KnownModule {
  const void* dynamic_section;
  uint64_t code_address;
  uint64_t code_size;
  Ref<ModuleRequest> request;
  bool is_loaded;
};

constexpr size_t most_modules = 8192;
KnownModule known_modules[most_modules];
size_t known_module_count = 0;

bool wait_for_answer(ModuleRequest& request) {
  const Header& header = attachment.memory.header();
  const timespec patience{.tv_nsec = 100'000'000};
  while (__atomic_load_n(&request.state, __ATOMIC_ACQUIRE) == ModuleRequest::asked) {
    const bool tally_is_gone = __atomic_load_n(&header.is_closed, __ATOMIC_RELAXED) != 0 ||
                               system_call(SYS_kill, header.tally_pid, 0) == -ESRCH;
    if (tally_is_gone) return false;
    system_call(SYS_futex, &request.state, FUTEX_WAIT, ModuleRequest::asked, &patience);
  }
  return true;
}

ModuleRequest* ask_for_patches(const link_map& module) {
  const Memory memory = attachment.memory;
  auto* const request = claim<ModuleRequest>();
  if (request == nullptr) return nullptr;
  request->pid = system_call(SYS_getpid);
  request->bias = module.l_addr;
  request->address_inside = reinterpret_cast<uintptr_t>(module.l_ld);
  request->routines = {reinterpret_cast<uintptr_t>(tally_probe_enter),
                       reinterpret_cast<uintptr_t>(tally_probe_reveal),
                       reinterpret_cast<uintptr_t>(backtrace_without_stubs)};
  memory.publish(memory.header().requests, request);
  system_call(SYS_futex, &memory.header().requests, FUTEX_WAKE, 1);
  if (!wait_for_answer(*request)) return nullptr;
  return map_up_to(std::min(memory.header().used, memory.header().capacity) * unit) ? request
                                                                                    : nullptr;
}

// These two return a negated errno.
long map_code(const ModuleRequest& request) {
  const long address =
      system_call(SYS_mmap, request.code_address, request.code_size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (address < 0) return address;
  if (static_cast<uint64_t>(address) != request.code_address) {  // before Linux 4.17
    system_call(SYS_munmap, address, request.code_size);
    return -EEXIST;
  }
  __builtin_memcpy(pointer<char>(address), attachment.memory.at(request.code), request.code_size);
  return system_call(SYS_mprotect, address, request.code_size, PROT_READ | PROT_EXEC);
}

long write_jumps(const Patch* patches, size_t count) {
  for (size_t index = 0; index < count * jump_size; ++index) {
    const Patch& patch = patches[index / jump_size];
    const size_t offset = index % jump_size;
    if (pointer<uint8_t>(patch.address)[offset] != patch.original[offset]) return -ESTALE;
  }
  for (size_t first = 0, next = 0; first < count; first = next) {
    const uint64_t start = patches[first].address / page_size * page_size;
    while (next < count && patches[next].address < start + page_size) ++next;
    const uint64_t size = patches[next - 1].address + jump_size - start;
    // It stays executable, since the loader's own code is among what is patched.
    const long status = system_call(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (status != 0) return status;
    for (const Patch* patch = patches + first; patch != patches + next; ++patch) {
      __builtin_memcpy(pointer<uint8_t>(patch->address), patch->replacement, jump_size);
    }
    system_call(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
  }
  return 0;
}

void patch_module(const link_map& module, KnownModule& known) {
  // Another thread may take the addresses that tally found free.
  constexpr int most_attempts = 16;
  for (int attempt = 1; attempt <= most_attempts; ++attempt) {
    ModuleRequest* const request = ask_for_patches(module);
    if (request == nullptr) return;
    known.request = attachment.memory.ref(request);
    if (request->patch_count == 0) return;
    long status = map_code(*request);
    if (status == -EEXIST && attempt < most_attempts) continue;
    if (status == 0) {
      known.code_address = request->code_address;
      known.code_size = request->code_size;
      status = write_jumps(attachment.memory.at(request->patches), request->patch_count);
    }
    request->error = static_cast<int32_t>(-status);
    request->state = status == 0 ? ModuleRequest::applied : ModuleRequest::failed;
    return;
  }
}

void note_loaded(const link_map& module) {
  for (size_t index = 0; index < known_module_count; ++index) {
    if (known_modules[index].dynamic_section != module.l_ld) continue;
    known_modules[index].is_loaded = true;
    return;
  }
  if (module.l_ld == _DYNAMIC || known_module_count == most_modules) return;
  KnownModule& known = known_modules[known_module_count++];
  known = {.dynamic_section = module.l_ld, .is_loaded = true};
  patch_module(module, known);
}

void forget_unloaded() {
  for (size_t index = known_module_count; index-- > 0;) {
    KnownModule& known = known_modules[index];
    if (known.is_loaded) continue;
    if (known.code_size != 0) system_call(SYS_munmap, known.code_address, known.code_size);
    known = known_modules[--known_module_count];
  }
}

// From version 2 the loader's record is followed by a link to that of the next namespace.
const r_debug* next_namespace(const r_debug* space) {
  return space->r_version >= 2 ? *reinterpret_cast<const r_debug* const*>(space + 1) : nullptr;
}

// A program that names _r_debug has a copy of it, which the loader does not keep up to date.
const r_debug* first_namespace() {
  if (!has_glibc()) return &_dl_debug_addr != nullptr ? _dl_debug_addr : nullptr;
  for (const ElfW(Dyn)* entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr != 0) {
      return pointer<r_debug>(entry->d_un.d_ptr);
    }
  }
  return &_r_debug;
}

}  // namespace

bool has_glibc() { return &_r_debug != nullptr; }

Ref<ModuleRequest> module_above(uint64_t address) {
  Ref<ModuleRequest> nearest;
  uint64_t least = UINT64_MAX;
  for (size_t index = 0; index < known_module_count; ++index) {
    const uint64_t section = address_of(known_modules[index].dynamic_section);
    if (section < address || section >= least) continue;
    least = section;
    nearest = known_modules[index].request;
  }
  return nearest;
}

void patch_new_modules() {
  const r_debug* const first = first_namespace();
  for (const r_debug* space = first; space != nullptr; space = next_namespace(space)) {
    if (space->r_state != r_debug::RT_CONSISTENT) return;
  }
  for (size_t index = 0; index < known_module_count; ++index) {
    known_modules[index].is_loaded = false;
  }
  for (const r_debug* space = first; space != nullptr; space = next_namespace(space)) {
    for (const link_map* module = space->r_map; module != nullptr; module = module->l_next) {
      note_loaded(*module);
    }
  }
  forget_unloaded();
}

}  // namespace tally::meter

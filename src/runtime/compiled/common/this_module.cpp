#include "runtime/compiled/common/this_module.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "freestanding/file.h"
#include "recording/cnt_layout.h"

// Unlike pthread_atfork, this is in libc.so itself, so the order of the libraries cannot matter.
extern "C" int __register_atfork(void (*)(), void (*)(), void (*)(), void* module);
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;

namespace tally::compiled {
namespace {

struct ModuleSearch {
  ThisModule* module;
  const char* loaded_as = "";
  bool has_interpreter = false;
};

int match_own_code(dl_phdr_info* info, size_t /*size*/, void* data) {
  auto& search = *static_cast<ModuleSearch*>(data);
  uintptr_t start = UINTPTR_MAX;
  uintptr_t end = 0;
  search.has_interpreter = false;
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = info->dlpi_phdr[i];
    search.has_interpreter |= segment.p_type == PT_INTERP;
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    if (end == 0) start = info->dlpi_addr + segment.p_vaddr;
    end = info->dlpi_addr + segment.p_vaddr + segment.p_memsz;
  }
  const auto own = reinterpret_cast<uintptr_t>(&match_own_code);
  if (own < start || own >= end) return 0;
  search.module->bias = info->dlpi_addr;
  search.module->code_start = start;
  search.module->code_end = end;
  search.loaded_as = info->dlpi_name;
  return 1;
}

const char* auxiliary_bytes(unsigned long type) {
  return reinterpret_cast<const char*>(getauxval(type));
}

}  // namespace

void ThisModule::identify() {
  ModuleSearch search{this};
  dl_iterate_phdr(match_own_code, &search);
  is_shared_object = *search.loaded_as != '\0';
  const char* given = is_shared_object ? search.loaded_as : auxiliary_bytes(AT_EXECFN);
  // Under "ld.so PROGRAM", /proc/self/exe is the loader.
  const bool is_kernels_program =
      !is_shared_object && (!search.has_interpreter || getauxval(AT_BASE) != 0);
  const bool is_known = is_kernels_program && readlink("/proc/self/exe", path, sizeof path - 1) > 0;
  if (!is_known && realpath(given, path) == nullptr) std::snprintf(path, sizeof path, "%s", given);
  std::snprintf(name, sizeof name, "%.*s", NAME_MAX, last_name(is_shared_object ? given : path));
  // Under qemu-user, only opening it leads to the program.
  const freestanding::OpenFile file(is_known ? "/proc/self/exe" : path, O_PATH);
  if (struct stat status{}; freestanding::system_call(SYS_fstat, file.get(), &status) == 0) {
    modified = status.st_mtim.tv_sec * uint64_t{1'000'000'000} + status.st_mtim.tv_nsec;
  }
  loaded_by = getpid();
}

bool ThisModule::is_in_forked_child() const { return getpid() != loaded_by; }

void ThisModule::at_fork(void (*handler)()) {
  __register_atfork(nullptr, nullptr, handler, __dso_handle);
}

uint64_t process_identity() {
  constexpr size_t random_bytes = 16;  // that the kernel gives to each program
  return cnt::checksum(auxiliary_bytes(AT_RANDOM), random_bytes) + getpid();
}

}  // namespace tally::compiled

#include "runtime/papi/early_binding.h"

#include <dlfcn.h>
#include <link.h>

#include <span>
#include <string_view>

#include "freestanding/system.h"

namespace tally::papi {
namespace {

using freestanding::pointer;

int bind_in_module(dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
  uint64_t tags[DT_NUM] = {};
  bool is_bound = false;
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC || (segment.p_flags & PF_W) == 0) continue;
    for (auto* entry = pointer<ElfW(Dyn)>(module->dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_val;
      is_bound |= entry->d_tag == DT_BIND_NOW ||
                  (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_BIND_NOW) != 0) ||
                  (entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NOW) != 0);
    }
  }
  // glibc's loader has made these addresses absolute.
  if (is_bound || tags[DT_PLTREL] != DT_RELA || tags[DT_JMPREL] < module->dlpi_addr) return 0;
  for (const ElfW(Rela) & slot :
       std::span(pointer<ElfW(Rela)>(tags[DT_JMPREL]), tags[DT_PLTRELSZ] / sizeof(ElfW(Rela)))) {
    const ElfW(Sym)& symbol = pointer<ElfW(Sym)>(tags[DT_SYMTAB])[ELF64_R_SYM(slot.r_info)];
    const std::string_view name = pointer<char>(tags[DT_STRTAB] + symbol.st_name);
    // A program that takes a function's address stands in for it, and dlsym would give that.
    if (symbol.st_value != 0 || (!name.starts_with("PAPI_") && !name.starts_with("papif_")))
      continue;
    if (void* function = dlsym(RTLD_DEFAULT, name.data()))
      *pointer<void*>(module->dlpi_addr + slot.r_offset) = function;
  }
  return 0;
}

}  // namespace

void bind_own_calls() { dl_iterate_phdr(bind_in_module, nullptr); }

}  // namespace tally::papi

#include "collect/probe/chosen_versions.h"

#include <dlfcn.h>
#include <link.h>

namespace tally {

std::optional<uint64_t> chosen_version(const ElfFile& file, const ElfSymbol& symbol) {
  void* const library = dlopen(file.path().c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  const void* const version = dlsym(library, std::string(symbol.name).c_str());
  link_map* own = nullptr;
  link_map* owner = nullptr;
  Dl_info place{};
  const bool is_inside =
      version != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &own) == 0 &&
      dladdr1(version, &place, reinterpret_cast<void**>(&owner), RTLD_DL_LINKMAP) != 0 &&
      owner == own;
  dlclose(library);
  if (!is_inside) return std::nullopt;
  return reinterpret_cast<uintptr_t>(version) - own->l_addr;
}

}  // namespace tally

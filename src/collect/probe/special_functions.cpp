#include "collect/probe/special_functions.h"

#include <algorithm>

namespace tally {
namespace {

constexpr std::pair<std::string_view, meter::Hook> hooked_functions[] = {
    {"_dl_debug_state", meter::modules_changed},
    {"longjmp", meter::long_jump},
    {"_longjmp", meter::long_jump},
    {"siglongjmp", meter::long_jump},
    {"__longjmp_chk", meter::long_jump},
    {"__cxa_begin_catch", meter::stack_unwound},
    {"__call_tls_dtors", meter::stack_unwound},  // after pthread_exit or a cancellation
    {"_exit", meter::process_ends},
    {"execve", meter::process_execs},
    {"prctl", meter::calls_prctl},
    {"syscall", meter::calls_syscall},
};

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

// Rust calls it from the frame that catches a panic, under either scheme of names.
bool is_rust_catch(std::string_view name) {
  return name.ends_with("3std9panicking12catch_unwind7cleanup") ||
         starts_with_any(name, {"_ZN3std9panicking3try7cleanup17h",
                                "_ZN3std9panicking12catch_unwind7cleanup17h"});
}

}  // namespace

uint64_t address_of_symbol(std::string_view name, ModuleSymbols symbols) {
  const auto symbol = std::ranges::find(symbols, name, &ElfSymbol::name);
  return symbol != symbols.end() ? symbol->address : 0;
}

bool is_c_library(ModuleSymbols symbols) {
  return std::ranges::any_of(symbols, [](const ElfSymbol& symbol) {
    // glibc's and musl's, each shared and static.
    return symbol.name == "gnu_get_libc_version" || symbol.name == "__libc_setup_tls" ||
           symbol.name == "__dls3" || symbol.name == "__init_libc";
  });
}

std::optional<meter::Hook> hook_for(std::string_view name, ModuleSymbols symbols) {
  if (is_rust_catch(name)) return meter::stack_unwound;
  for (const auto& [hooked, hook] : hooked_functions) {
    if (name != hooked) continue;
    // Another library's function of such a name may be anything, such as a wrapper of the real one.
    const bool needs_libc = hook == meter::long_jump || hook >= meter::process_execs;
    if (!needs_libc || is_c_library(symbols)) return hook;
  }
  return std::nullopt;
}

bool depends_on_its_caller(std::string_view name) {
  return name == "dlopen" || name == "dlmopen" || name == "dlsym" || name == "dlvsym" ||
         name == "dl_iterate_phdr";
}

const char* obstacle_by_name(std::string_view name) {
  // Their unwind tables do not tell.
  if (starts_with_any(name, {"__x86_indirect_thunk", "__x86_return_thunk", "__llvm_retpoline",
                             "__morestack", "__start_context", "__restore_rt"})) {
    return "it is not entered by a call";
  }
  // V8's generated code calls its own functions, and callbacks that take its types.
  const bool may_be_called_by_v8 =
      name.starts_with("Builtins_") ||
      (name.starts_with("_Z") && name.find("2v8") != std::string_view::npos);
  if (may_be_called_by_v8) return "V8 checks return addresses";
  return nullptr;
}

const char* obstacle_in_module(const ElfFile& file, ModuleSymbols symbols) {
  if (file.find_section(".gopclntab") != nullptr) return "Go checks return addresses";
  if (address_of_symbol("JVM_GC", symbols) != 0) return "the JVM checks return addresses";
  return nullptr;
}

}  // namespace tally

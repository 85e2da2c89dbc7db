#include "collect/heap/allocators.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/function_glob.h"

namespace tally {
namespace {

using heap::Hook;
using heap::HookKind;

constexpr uint32_t no_argument = Hook::no_argument;

constexpr Hook make_hook(HookKind kind, uint32_t pointer, uint32_t size, uint32_t count) {
  return {.kind = static_cast<uint32_t>(kind), .size = size, .count = count, .pointer = pointer};
}
constexpr Hook allocates(uint32_t size, uint32_t count = no_argument) {
  return make_hook(HookKind::allocate, no_argument, size, count);
}
constexpr Hook reallocates(uint32_t pointer, uint32_t size, uint32_t count = no_argument) {
  return make_hook(HookKind::reallocate, pointer, size, count);
}
constexpr Hook releases = make_hook(HookKind::release, 0, no_argument, no_argument);
constexpr Hook duplicates = make_hook(HookKind::duplicate, no_argument, no_argument, no_argument);

struct NamedHook {
  Hook hook;
  std::string_view names;
};

// These may also have an allocator's prefix.
constexpr NamedHook common_names[] = {
    {allocates(0), "malloc valloc pvalloc mallocx"},
    {allocates(1), "memalign aligned_alloc"},
    {allocates(1, 0), "calloc"},
    {make_hook(HookKind::allocate_into, 0, 2, no_argument), "posix_memalign"},
    {reallocates(0, 1), "realloc rallocx"},
    {reallocates(0, 2, 1), "reallocarray"},
    {duplicates, "strdup strndup"},
    {releases, "free cfree free_sized free_aligned_sized dallocx sdallocx"},
};
constexpr std::string_view allocator_prefixes[] = {"", "je_", "_rjem_", "tc_", "mi_"};

constexpr NamedHook particular_names[] = {
    {allocates(0),
     "tc_new tc_newarray tc_new_nothrow tc_newarray_nothrow tc_malloc_skip_new_handler mi_zalloc "
     "mi_malloc_small mi_zalloc_small mi_malloc_aligned mi_zalloc_aligned mi_malloc_aligned_at "
     "mi_zalloc_aligned_at mi_new mi_new_aligned mi_new_nothrow mi_new_aligned_nothrow"},
    {allocates(1, 0), "mi_mallocn mi_new_n mi_calloc_aligned mi_calloc_aligned_at"},
    {allocates(1),
     "mi_heap_malloc mi_heap_zalloc mi_heap_malloc_small mi_heap_malloc_aligned "
     "mi_heap_zalloc_aligned"},
    {allocates(2, 1), "mi_heap_calloc mi_heap_mallocn mi_heap_calloc_aligned"},
    {reallocates(0, 1), "mi_reallocf mi_rezalloc mi_realloc_aligned mi_rezalloc_aligned"},
    {reallocates(0, 2, 1), "mi_reallocn mi_recalloc"},
    {reallocates(1, 2), "mi_heap_realloc mi_heap_rezalloc mi_heap_realloc_aligned"},
    {releases,
     "tc_delete tc_deletearray tc_delete_sized tc_deletearray_sized mi_free_size mi_free_aligned "
     "mi_free_size_aligned"},
};

constexpr NamedHook rust_names[] = {
    {allocates(0), "__rust_alloc __rust_alloc_zeroed"},
    {reallocates(0, 3), "__rust_realloc"},
    {releases, "__rust_dealloc"},
};

using Catalogue = std::unordered_map<std::string, Allocator>;

Catalogue make_catalogue() {
  Catalogue all;
  const auto add = [&](const NamedHook& row, std::string_view prefix, bool is_shim) {
    for (const std::string_view name : split(row.names, ' '))
      all[std::string(prefix).append(name)] = {row.hook, {}, is_shim};
  };
  for (const NamedHook& row : common_names) {
    for (const std::string_view prefix : allocator_prefixes) add(row, prefix, false);
  }
  for (const NamedHook& row : particular_names) add(row, "", false);
  for (const NamedHook& row : rust_names) add(row, "", true);
  // The parameters after the first. Any others make a placement form.
  constexpr std::string_view of_new =
      " RKSt9nothrow_t St11align_val_t St11align_val_tRKSt9nothrow_t";
  for (const std::string_view start : {"_Znwm", "_Znam"}) add({allocates(0), of_new}, start, true);
  for (const std::string_view start : {"_ZdlPv", "_ZdaPv"}) {
    add({releases, of_new}, start, true);
    add({releases, "m mSt11align_val_t"}, start, true);
  }
  return all;
}

const Allocator* known_allocator(std::string_view symbol) {
  static const Catalogue catalogue = make_catalogue();
  // Since Rust 1.88 its shims are mangled.
  if (const size_t shim = symbol.starts_with("_R") ? symbol.rfind("__rust_") : symbol.npos;
      shim != symbol.npos) {
    symbol.remove_prefix(shim);
  }
  constexpr size_t longest_name = 40;
  if (symbol.size() > longest_name) return nullptr;
  const auto found = catalogue.find(std::string(symbol));
  return found != catalogue.end() ? &found->second : nullptr;
}

// Until 2.34, glibc's loader has a small malloc of its own for the time before there is a real one.
bool is_loader_of_glibc(const ElfFile& file) {
  const std::string_view name = base_name(file.path());
  return name.starts_with("ld-linux") || name.starts_with("ld-2.");
}

}  // namespace

PoolFunction parse_pool_function(std::string_view option, const std::string& text, HookKind kind) {
  const size_t mark = text.find_last_not_of("0123456789x,");
  const bool has_numbers = mark != text.npos && mark > 0 && mark + 1 < text.size() &&
                           (text[mark] == '=' || (text[mark] == ':' && text[mark - 1] != ':'));
  PoolFunction pool{text.substr(0, has_numbers ? mark : text.npos),
                    kind == HookKind::allocate  ? allocates(0)
                    : kind == HookKind::release ? releases
                                                : reallocates(0, 1)};
  pool.hook.is_pool = 1;
  if (!has_numbers) return pool;
  const std::string_view numbers = std::string_view(text).substr(mark + 1);
  if (text[mark] == '=') {
    const uint64_t size = parse_unsigned(numbers).value_or(0);
    if (kind != HookKind::allocate || size == 0 || size > Hook::largest_fixed_size)
      fail("{} {}: a fixed size is for --alloc, and from 1 to {}", option, text,
           Hook::largest_fixed_size);
    pool.hook.size = no_argument;
    pool.hook.fixed_size = size;
    return pool;
  }
  const std::vector<std::string_view> parts =
      split(numbers, kind == HookKind::allocate ? 'x' : ',');
  const auto argument = [&](size_t part) {
    const uint64_t number = parse_unsigned(parts[part]).value_or(0);
    if (number < 1 || number > 6) fail("{} {}: arguments are numbered from 1 to 6", option, text);
    return static_cast<uint32_t>(number - 1);
  };
  if (parts.size() > (kind == HookKind::release ? 1 : 2) ||
      (kind == HookKind::reallocate && parts.size() != 2))
    fail("{} {}: wrong number of arguments (see 'tally heap --help')", option, text);
  if (kind != HookKind::allocate) pool.hook.pointer = argument(0);
  if (kind != HookKind::release) pool.hook.size = argument(parts.size() - 1);
  if (kind == HookKind::allocate && parts.size() == 2) pool.hook.count = argument(0);
  return pool;
}

std::map<uint64_t, Allocator> find_allocators(const ElfFile& file,
                                              std::span<const ElfSymbol> symbols,
                                              const std::vector<PoolFunction>& pools,
                                              std::vector<std::string>& unmatched) {
  std::map<uint64_t, Allocator> found;
  if (is_loader_of_glibc(file)) return found;
  const auto is_plain = [](const ElfSymbol& symbol) { return symbol.type != STT_GNU_IFUNC; };
  for (const ElfSymbol& symbol : symbols) {
    const Allocator* known = is_plain(symbol) ? known_allocator(symbol.name) : nullptr;
    if (known == nullptr) continue;
    // An allocator may give one function both a shim's name and malloc's.
    Allocator& allocator = found.try_emplace(symbol.address, *known).first->second;
    if (allocator.name.empty() || !known->is_shim)
      allocator = {known->hook, short_name(symbol.name), known->is_shim};
  }
  for (const PoolFunction& pool : pools) {
    const FunctionGlob glob(pool.glob);
    for (const ElfSymbol& symbol : symbols) {
      // The compiler's clones and parts of a function take other arguments.
      const bool is_whole = symbol.name.find('.') == std::string_view::npos;
      if (!is_plain(symbol) || !is_whole || !glob.matches_symbol(symbol.name)) continue;
      found[symbol.address] = {pool.hook, short_name(symbol.name)};
      std::erase(unmatched, pool.glob);
    }
  }
  return found;
}

bool is_allocator_wrapper(std::string_view name) {
  constexpr std::string_view starts[] = {"operator new",
                                         "__rust_alloc",
                                         "__rust_realloc",
                                         "__rdl_",
                                         "__rg_",
                                         "__rustc::",
                                         "alloc::alloc::",
                                         "alloc::boxed::box_new_uninit",
                                         "<alloc::alloc::Global ",
                                         "<std::alloc::System ",
                                         "std::sys::unix::alloc::",
                                         "std::sys::alloc::",
                                         "_gfortrani_xmalloc",
                                         "_gfortrani_xcalloc",
                                         "_gfortrani_xrealloc"};
  return name == "malloc" || name == "calloc" || name == "realloc" ||
         std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

}  // namespace tally

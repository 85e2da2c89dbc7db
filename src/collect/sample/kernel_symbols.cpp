#include "collect/sample/kernel_symbols.h"

#include <algorithm>

#include "base/text.h"
#include "collect/perf/proc_files.h"
#include "collect/sample/past_run.h"
#include "profile/markers.h"

namespace tally {
namespace {

struct KernelSymbol {
  uint64_t address = 0;
  std::string_view name;  // empty if it is not code, and only ends the symbol before it
  bool is_in_module = false;
};

// Lines read "ffffffff81000000 T name", perhaps followed by a tab and "[module]".
std::vector<KernelSymbol> parse_kernel_symbols(std::string_view text) {
  constexpr size_t digits = 16;
  std::vector<KernelSymbol> symbols;
  for (const std::string_view line : split(text, '\n')) {
    const uint64_t address = parse_unsigned(line.substr(0, digits), 16).value_or(0);
    if (address == 0 || line.size() <= digits + 3) continue;
    const std::string_view name = line.substr(digits + 3, line.find('\t') - (digits + 3));
    const bool is_code = std::string_view("tTwW").find(line[digits + 1]) != std::string_view::npos;
    symbols.push_back({address, is_code ? name : "", line.ends_with(']')});
  }
  std::ranges::stable_sort(symbols, {}, &KernelSymbol::address);
  return symbols;
}

bool is_running_kernel(const std::string& build_id) {
  return to_hex(read_kernel_file("/sys/kernel/notes").value_or("")).find(build_id) !=
         std::string::npos;
}

// Each boot puts the kernel somewhere else as a whole, and each of its modules on its own.
std::vector<KernelSymbol> as_they_were(std::vector<KernelSymbol> symbols, const PastKernel& past) {
  const auto anchor = std::ranges::find(symbols, past.anchor, &KernelSymbol::name);
  if (past.anchor.empty() || past.anchor_address == 0 || anchor == symbols.end()) return {};
  const uint64_t shift = past.anchor_address - anchor->address;
  if (shift == 0) return symbols;
  // With no build id, only standing in the same place shows it to be the same kernel.
  if (past.build_id.empty()) return {};
  std::erase_if(symbols, [](const KernelSymbol& symbol) { return symbol.is_in_module; });
  for (KernelSymbol& symbol : symbols) symbol.address += shift;
  std::ranges::stable_sort(symbols, {}, &KernelSymbol::address);
  return symbols;
}

}  // namespace

bool name_kernel_functions(ProfileBuilder& builder, const PastKernel* past) {
  constexpr uint64_t largest_function = 1 << 20;
  Profile& profile = builder.profile();
  const auto needs_name = [&](const Location& location) {
    return !location.function && profile.modules[location.module].path == kernel_marker;
  };
  if (std::ranges::none_of(profile.locations, needs_name)) return true;

  const std::string path = past == nullptr || is_running_kernel(past->build_id)
                               ? "/proc/kallsyms"
                               : path_in_build_id_cache(past->build_id, "kallsyms");
  const std::string text = read_kernel_file(path).value_or("");
  std::vector<KernelSymbol> symbols = parse_kernel_symbols(text);
  if (past != nullptr) symbols = as_they_were(std::move(symbols), *past);
  for (Location& location : profile.locations) {
    if (!needs_name(location)) continue;
    Function function{.name = std::string(kernel_marker), .module = location.module};
    const auto next =
        std::ranges::upper_bound(symbols, location.address, {}, &KernelSymbol::address);
    if (next != symbols.begin() && !next[-1].name.empty() &&
        location.address - next[-1].address < largest_function) {
      function.name = function.symbol = next[-1].name;
      function.address = next[-1].address;
      function.size = next != symbols.end() ? next->address - function.address : largest_function;
    }
    location.function = builder.function(function);
  }
  return !symbols.empty();
}

}  // namespace tally

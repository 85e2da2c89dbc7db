#include "symbols/entry_points.h"

#include <algorithm>

#include "base/error.h"
#include "symbols/debug_file.h"
#include "symbols/function_glob.h"
#include "symbols/function_map.h"

namespace tally {
namespace {

void sort_without_repeats(std::vector<uint64_t>& addresses) {
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
}

}  // namespace

std::vector<FunctionPart> function_parts(const ElfFile& file) {
  std::vector<FunctionPart> parts;
  try {
    const std::optional<ElfFile> debug_file = find_debug_file(file);
    const FunctionMap functions(file, debug_file ? &*debug_file : nullptr);
    parts.reserve(functions.spans().size());
    for (const CodeSpan& span : functions.spans()) {
      const bool is_function =
          span.kind == CodeSpan::Kind::function || span.kind == CodeSpan::Kind::resolver;
      parts.push_back({span.code.start, span.code.end, span.entry,
                       is_function && span.entry == span.code.start});
    }
  } catch (const Error&) {
    return {};  // symbolizing reports the damage
  }
  return parts;
}

std::vector<uint64_t> function_entries(const ElfFile& file) {
  std::vector<uint64_t> entries;
  for (const FunctionPart& part : function_parts(file)) {
    if (part.is_called) entries.push_back(part.entry);
  }
  const uint64_t start = file.header().e_entry;
  const auto place = std::ranges::lower_bound(entries, start);
  if (start != 0 && (place == entries.end() || *place != start)) entries.insert(place, start);
  return entries;
}

std::vector<uint64_t> matching_entries(const ElfFile& file, const std::vector<std::string>& globs) {
  std::vector<uint64_t> matches;
  if (globs.empty()) return matches;
  std::vector<FunctionGlob> patterns;  // made from a range, it draws a false warning from GCC 16
  patterns.reserve(globs.size());
  for (const std::string& glob : globs) patterns.emplace_back(glob);
  try {
    const std::optional<ElfFile> debug_file = find_debug_file(file);
    for (const ElfSymbol& symbol : code_symbols(file, debug_file ? &*debug_file : nullptr)) {
      if (symbol.type == STT_GNU_IFUNC) continue;  // its address is the resolver's
      const auto names_it = [&](auto& pattern) { return pattern.matches_symbol(symbol.name); };
      if (std::ranges::any_of(patterns, names_it)) matches.push_back(symbol.address);
    }
  } catch (const Error&) {
    return {};
  }
  if (matches.empty()) return matches;
  sort_without_repeats(matches);
  const std::vector<uint64_t> entries = function_entries(file);
  std::erase_if(matches,
                [&](uint64_t match) { return !std::ranges::binary_search(entries, match); });
  return matches;
}

}  // namespace tally

#include "symbols/compilers.h"

#include "base/text.h"

namespace tally {
namespace {

uint64_t major_version_after(std::string_view mark, std::string_view prefix) {
  const size_t start = mark.find(prefix);
  if (start == std::string_view::npos) return 0;
  mark.remove_prefix(start + prefix.size());
  return parse_unsigned(mark.substr(0, mark.find('.'))).value_or(0);
}

}  // namespace

Compilers compilers_of(const ElfFile& file) {
  Compilers compilers;
  const ElfSection* comment = file.find_section(".comment");
  if (comment == nullptr) return compilers;
  // The C library's start-up file is linked first, so the last mark is the program's own.
  for (const std::string_view mark : split(file.contents(*comment), '\0')) {
    if (mark.starts_with("GCC: ")) compilers.gcc = major_version_after(mark, ") ");
    if (const uint64_t clang = major_version_after(mark, "clang version ")) compilers.clang = clang;
  }
  return compilers;
}

}  // namespace tally

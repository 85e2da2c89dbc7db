#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"

namespace tally {

// A stretch of code that belongs to one function.
struct CodeSpan {
  enum class Kind : uint8_t {
    function,
    resolver,  // chooses the implementation of `symbol` at load time
    plt_stub,
    fragment,  // is not entered by calls: a cold part, or a trampoline
  };

  AddressRange code;
  uint64_t entry = 0;       // of the function; it differs from code.start in a cold part
  std::string_view symbol;  // the best of its aliases; empty in stripped code
  Kind kind = Kind::function;
};

// The symbols that name code, from the fullest table that either file has, or from Go's own.
std::vector<ElfSymbol> code_symbols(const ElfFile& binary, const ElfFile* debug_file);

// Which function owns each address, by the symbol tables, .eh_frame, the PLT and, where all
// those are silent, the instructions. It reads no DWARF.
// That of a large file is cached. Both files must outlive it.
class FunctionMap {
public:
  FunctionMap() = default;
  FunctionMap(const ElfFile& binary, const ElfFile* debug_file);

  // Sorted and disjoint.
  const std::vector<CodeSpan>& spans() const { return spans_; }
  const CodeSpan* find(uint64_t address) const;

  // The other symbols at a function's entry, apart from mere spellings of its own name.
  std::vector<std::string_view> aliases_at(uint64_t entry) const;

  // The unclaimed stretch of a section around an address that no span holds.
  std::optional<AddressRange> gap_around(uint64_t address) const;

  struct Alias {
    uint64_t entry = 0;
    std::string_view symbol;
  };

private:
  void work_out(const ElfFile& binary, const ElfFile* debug_file);
  std::string to_record() const;
  void read_record(std::string_view bytes);

  std::vector<AddressRange> sections_;
  std::vector<CodeSpan> spans_;
  std::vector<Alias> aliases_;  // by entry
  std::shared_ptr<std::string> cached_symbols_;
};

}  // namespace tally

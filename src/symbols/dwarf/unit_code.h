#pragma once

// What debug information says about code, in DWARF's terms but as plain data. Go's own tables and
// the cache are read into the same form.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace tally::dwarf {

struct LineRow {
  AddressRange code;  // empty if another row follows at the same address
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t discriminator = 0;
  uint16_t column = 0;
  bool is_statement = false;
  bool ends_prologue = false;
};

// What the source says of a function.
struct Declaration {
  std::string name;
  std::string qualifiers;  // such as "outer::Class::", for C++ that has no linkage name
  std::string linkage_name;
  std::string path;
  uint32_t line = 0;
};

// The code of a function, or of one inlined call.
struct Scope {
  static constexpr uint32_t none = UINT32_MAX;

  uint64_t declaration = 0;  // for UnitCode::declaration
  uint32_t caller = none;    // the scope that it is inlined into; always an earlier one
  uint32_t call_file = 0;
  uint32_t call_line = 0;
  uint32_t discriminator = 0;
};

// The functions and inlined calls of one unit.
struct Scopes {
  struct Piece {
    AddressRange code;
    uint32_t scope = 0;  // the innermost one
  };

  std::vector<Scope> all;
  std::vector<Piece> pieces;  // sorted and disjoint

  size_t size() const { return all.size(); }
  const Scope& operator[](uint32_t scope) const { return all[scope]; }

  // These return Scope::none for an address in no function.
  uint32_t innermost_at(uint64_t address) const;
  uint32_t outermost_at(uint64_t address) const;
};

// Everything that one unit says about its code. A new member needs a place in cached_units.cpp.
struct UnitCode {
  std::vector<LineRow> rows;  // sorted
  Scopes scopes;
  bool is_from_gcc = false;
  bool is_fortran = false;
  bool is_split = false;  // into a .dwo or .dwp file
  uint32_t file_count = 0;
  // These work until the next unit is read. A path is empty if there is no such file.
  std::function<std::string(uint32_t file)> path;
  std::function<Declaration(uint64_t)> declaration;
};

struct UnitRange {
  AddressRange code;
  uint64_t unit = 0;
};

// The units of one binary, read one at a time so that memory does not grow with its size. Damage
// throws Error.
class Units {
public:
  // DWARF has an index that is quick to read, but that leaves out clang's units.
  enum class Extent : uint8_t { indexed, all };

  Units() = default;
  Units(const Units&) = delete;
  Units& operator=(const Units&) = delete;
  virtual ~Units() = default;

  // Which unit describes which code; sorted and disjoint.
  virtual std::vector<UnitRange> ranges(Extent extent) = 0;
  virtual UnitCode read_unit(uint64_t unit) = 0;
};

}  // namespace tally::dwarf

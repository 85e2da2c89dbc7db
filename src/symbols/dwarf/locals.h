#pragma once

// The scopes and local variables of a function, and where their values are.

#include "symbols/dwarf/types.h"

namespace tally::dwarf {

// The few kinds of location that can be told without running the program.
struct Storage {
  enum class Kind : uint8_t {
    unknown,
    in_register,
    from_register,  // in memory, at an offset from it
    from_frame,     // likewise from the canonical frame address
  };

  Kind kind = Kind::unknown;
  uint8_t reg = 0;  // by DWARF's numbers
  int64_t offset = 0;
};

class Locals {
public:
  struct Scope {
    EntryPlace place;
    std::vector<AddressRange> code;
    bool is_function = false;  // perhaps an inlined one
    uint32_t call_line = 0;    // of such a one
    std::vector<EntryPlace> variables;

    bool contains(uint64_t address) const;
  };

  explicit Locals(Types& types) : types_(types) {}

  // Those of the function around an address, each after the one that it is in. The first is the
  // function's own. They last until the next call.
  const std::vector<Scope>& scopes_around(uint64_t address);
  // Of a variable of those scopes.
  Storage storage_of(EntryPlace variable, uint64_t address);

private:
  struct Function {
    AddressRange code;
    uint64_t offset = 0;
  };

  const std::vector<Function>& functions_of(uint64_t unit);
  void add_scope(EntryPlace place, int depth);

  Types& types_;
  std::optional<std::vector<UnitRange>> units_;
  std::map<uint64_t, std::vector<Function>> functions_;  // by unit, sorted
  std::vector<Scope> scopes_;
};

}  // namespace tally::dwarf

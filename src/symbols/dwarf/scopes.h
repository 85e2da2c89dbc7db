#pragma once

#include <vector>

#include "symbols/dwarf/unit.h"

namespace tally::dwarf {

// The code of a function, or of one inlined call.
struct Scope {
  static constexpr uint32_t none = UINT32_MAX;

  Reference declaration;
  uint32_t caller = none;  // the scope that it is inlined into; always an earlier one
  uint32_t call_file = 0;
  uint32_t call_line = 0;
  uint32_t discriminator = 0;
};

// The functions and inlined calls of one unit.
class Scopes {
public:
  Scopes() = default;
  explicit Scopes(Unit& unit);

  size_t size() const { return scopes_.size(); }
  const Scope& operator[](uint32_t scope) const { return scopes_[scope]; }

  // These return Scope::none for an address in no function.
  uint32_t innermost_at(uint64_t address) const;
  uint32_t outermost_at(uint64_t address) const;

private:
  struct Piece {
    AddressRange code;
    uint32_t scope = 0;
  };

  uint32_t add(const Unit& unit, const Entry& entry, uint32_t caller);

  std::vector<Scope> scopes_;
  std::vector<Piece> pieces_;
  std::vector<AddressRange> ranges_;  // of the entry being added
};

}  // namespace tally::dwarf

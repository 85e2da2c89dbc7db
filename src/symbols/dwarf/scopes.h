#pragma once

#include "symbols/dwarf/unit.h"
#include "symbols/dwarf/unit_code.h"

namespace tally::dwarf {

// A scope's declaration is the offset of an entry: in the unit's file or, with this bit, in its
// supplement.
constexpr uint64_t in_supplement = uint64_t{1} << 63;
constexpr uint64_t no_declaration = UINT64_MAX;

Scopes read_scopes(Unit& unit);

}  // namespace tally::dwarf

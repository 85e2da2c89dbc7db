#pragma once

// How the views of a diff show a change.

#include <string>

#include "analysis/diff.h"
#include "views/text_table.h"

namespace tally {

// Without a sign.
std::string percent_of(uint64_t part, uint64_t whole);

TextTable::Cell change_cell(Both<uint64_t> cost, const Event& event);
TextTable::Cell relative_cell(Both<uint64_t> cost);

}  // namespace tally

#pragma once

// The cells and headings that views have in common.

#include <cstdint>
#include <string>

#include "profile/profile.h"
#include "views/text_table.h"

namespace tally {

TextTable::Cell cost_cell(uint64_t value, const Event& event, Ink ink = Ink::plain);
TextTable::Cell count_cell(uint64_t count);
TextTable::Cell share_cell(uint64_t part, uint64_t whole);
// The sampling error of a share; empty without samples.
TextTable::Cell error_cell(uint64_t part, uint64_t whole, uint64_t samples);

// An event's name on two lines, if it is long.
std::string event_heading(const Event& event);

}  // namespace tally

#pragma once

// How views show a count that may not be exact.

#include <span>
#include <string>
#include <string_view>

#include "analysis/breakdown.h"
#include "views/text_table.h"

namespace tally {

std::string_view name_of(CountKind kind);

// The row's count, after the mark of its kind. Empty if it has none.
TextTable::Cell executions_cell(const Breakdown::Row& row);
// The same for a line beside its code, where one that did not run says "never".
TextTable::Cell runs_cell(const Breakdown::Row& line);

// A note for each mark that these rows have.
std::string executions_legend(const Breakdown& costs, std::span<const uint32_t> rows,
                              const Terminal& terminal);

}  // namespace tally

#pragma once

#include <optional>

#include "views/diff_view.h"
#include "views/text_table.h"

namespace tally {

// The objects or fields whose misses or sharing changed. Nothing without data, or if none did.
std::optional<TextTable> data_change_table(const Diff& diff, const DiffViewOptions& options);

}  // namespace tally

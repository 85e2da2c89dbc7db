#pragma once

// A PartDiff, for each form of a diff.

#include <string>
#include <vector>

#include "analysis/part_diff.h"
#include "views/json_writer.h"
#include "views/text_table.h"

namespace tally {

TextTable part_table(const PartDiff& diff, const Event& event);

// A "FAIL" line for each part that failed, or else one "PASS" line. None without a limit.
std::vector<std::string> describe_verdicts(const PartDiff& diff, const Event& event);

// An array of the parts.
void write_parts(JsonWriter& json, const PartDiff& diff);

}  // namespace tally

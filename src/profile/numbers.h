#pragma once

// How numbers are worded. web/src/format.ts does the same for the page, and a test compares them.

#include <cstdint>
#include <string>

#include "profile/run.h"

namespace tally {

// 0 if `whole` is.
double share_of(uint64_t part, uint64_t whole);

// "1,234,567", "1.23 ms" or "1.18 MiB", by the event's unit.
std::string format_cost(uint64_t value, const Event& event);
// As format_cost, but "1.23M" for a large count.
std::string format_brief_cost(uint64_t value, const Event& event);
std::string format_brief_count(uint64_t value);
// Three significant digits: "0.25", "12.3", "1.23k".
std::string format_rate(double value);
std::string format_duration(double nanoseconds);

// "12.3%". Only nothing is "0.0%" and only everything "100.0%".
std::string format_share(uint64_t part, uint64_t whole);
// As format_share, but with two significant digits of a rare outcome: "0.0013%", "99.9987%".
std::string format_probability(uint64_t part, uint64_t whole);

// The size of a change in percent, with two significant digits of even the smallest: "0.0013%".
std::string format_change(double percent);

// "1 thread", "2,000 threads".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace tally

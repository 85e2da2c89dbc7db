#pragma once

#include <string>
#include <string_view>

namespace tally {

// A compiler's assembly with a counter for each line, and the table that says which is which.
// Hand-written assembly comes back as it is.
std::string add_counters(std::string_view assembly);

}  // namespace tally

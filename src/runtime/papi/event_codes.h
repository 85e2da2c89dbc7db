#pragma once

// PAPI's numbers for events. A native event gets its number when it is first named.

#include <optional>
#include <string>

namespace tally::papi {

std::optional<int> code_of_event(const std::string& name);
std::optional<std::string> name_of_event(int code);

}  // namespace tally::papi

#pragma once

#include <cstdint>
#include <string>

namespace tally::browse {

// Runs $VISUAL, $EDITOR or vi on the file, at the line. Returns what went wrong, if anything.
std::string edit_at(const std::string& path, uint32_t line);

}  // namespace tally::browse

#pragma once

#include <string>
#include <string_view>

namespace tally {

bool is_gzip(std::string_view bytes);

// Throws if the data is damaged or unpacks to more than 4 GiB.
std::string gunzip(std::string_view name, std::string_view bytes);

std::string gzip(std::string_view bytes);

}  // namespace tally

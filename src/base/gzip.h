#pragma once

#include <string>
#include <string_view>

#include "base/sink.h"

namespace tally {

bool is_gzip(std::string_view bytes);

// Throws if the data is damaged or unpacks to too much.
std::string gunzip(std::string_view name, std::string_view bytes);

// Unpacks about `size` bytes, or as many as are there before an end or damage.
std::string gunzip_start(std::string_view bytes, size_t size);

void gzip(const ByteSource& source, const ByteSink& out);
std::string gzip(std::string_view bytes);

}  // namespace tally

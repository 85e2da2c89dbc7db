#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tally {

// Takes output piece by piece, so that its writer need not hold all of it.
using ByteSink = std::function<void(std::string_view)>;
using ByteSource = std::function<void(const ByteSink&)>;

inline std::string collect_bytes(const ByteSource& source) {
  std::string bytes;
  source([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

// As write_output in file.h, for bytes that come in pieces. If `source` throws or the user
// interrupts it, a file keeps what it had.
void stream_output(const std::string& path, const ByteSource& source);

}  // namespace tally

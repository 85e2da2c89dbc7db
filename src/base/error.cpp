#include "base/error.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/text.h"

namespace tally {

void fail_with_errno(std::string_view subject, std::string_view action) {
  const char* cause = std::strerror(errno);
  fail("{}: cannot {}: {}", subject, action, cause);
}

void print_message(std::string_view message) {
  std::fputs(("tally: " + printable(message) + "\n").c_str(), stderr);
}

}  // namespace tally

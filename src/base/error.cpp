#include "base/error.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/text.h"

namespace tally {

void fail_with_errno(std::string_view subject, std::string_view action) {
  const char* cause = std::strerror(errno);
  fail("{}: cannot {}: {}", subject, action, cause);
}

void print_message(std::string_view message) {
  // A warning that nobody reads must not end tally before it has saved the profile.
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  std::fputs(("tally: " + printable(message) + "\n").c_str(), stderr);
  std::signal(SIGPIPE, previous);
}

}  // namespace tally

#include "base/error.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/messages.h"
#include "base/text.h"

namespace tally {

void fail_with_errno(std::string_view subject, std::string_view action) {
  const char* cause = std::strerror(errno);
  fail("{}: cannot {}: {}", subject, action, cause);
}

void print_aside(const std::string& text) {
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  std::fputs(text.c_str(), stderr);
  std::signal(SIGPIPE, previous);
}

void print_message(std::string_view message) { print_aside("tally: " + printable(message) + "\n"); }

}  // namespace tally

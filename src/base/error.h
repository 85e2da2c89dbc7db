#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tally {

// A failure to show to the user: one line that names the thing and the cause.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

// The program to profile could not be started. As with env, the status is 126 or 127.
class LaunchError : public Error {
public:
  static constexpr int cannot_run = 126;
  static constexpr int not_found = 127;

  LaunchError(int status, const std::string& message) : Error(message), status_(status) {}
  int status() const { return status_; }

private:
  int status_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// Throws "SUBJECT: cannot ACTION: " followed by the text of errno.
[[noreturn]] void fail_with_errno(std::string_view subject, std::string_view action);

// Prints "tally: MESSAGE" on stderr, with control characters made visible.
void print_message(std::string_view message);

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  print_message("warning: " + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tally

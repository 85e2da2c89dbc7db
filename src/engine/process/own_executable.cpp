#include "engine/process/own_executable.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/switch.h"

namespace tally::engine {
namespace {

char executable_path[recording::longest_path];

bool is_own_at(uint64_t path_address) {
  char path[64];
  return read_program_text(path, sizeof path, path_address) && names_own_executable(path);
}

std::optional<int64_t> read_link(uint64_t path, uint64_t buffer, uint64_t capacity) {
  if (static_cast<int>(capacity) <= 0 || !is_own_at(path)) return std::nullopt;
  const size_t size = std::min<size_t>(std::strlen(executable_path), static_cast<int>(capacity));
  return copy_checked(pointer(buffer), executable_path, size) ? static_cast<int64_t>(size)
                                                              : -EFAULT;
}

std::optional<int64_t> follow_link(uint64_t& path, uint64_t no_follow = 0) {
  if (no_follow == 0 && is_own_at(path)) path = address_of(executable_path);
  return std::nullopt;
}

}  // namespace

void set_own_executable(int file) {
  Text link;
  link << "/proc/self/fd/" << file;
  system_call(SYS_readlink, link.c_str(), executable_path, sizeof executable_path - 1);
}

const char* own_executable() { return executable_path; }

bool names_own_executable(const char* path) {
  const char* rest = after_prefix(path, "/proc/");
  if (rest == nullptr) return false;
  if (same_text(rest, "self/exe") || same_text(rest, "thread-self/exe")) return true;
  const uint64_t process = system_call(SYS_getpid);
  const uint64_t thread = system_call(SYS_gettid);
  return same_text(rest, (Text() << process << "/exe").c_str()) ||
         same_text(rest, (Text() << "self/task/" << thread << "/exe").c_str()) ||
         same_text(rest, (Text() << process << "/task/" << thread << "/exe").c_str());
}

std::optional<int64_t> redirect_to_own_executable(int64_t number, SyscallArguments& arguments) {
  switch (number) {
    case SYS_readlink:
      return read_link(arguments[0], arguments[1], arguments[2]);
    case SYS_readlinkat:
      return read_link(arguments[1], arguments[2], arguments[3]);
    case SYS_open:
      return follow_link(arguments[0], arguments[1] & O_NOFOLLOW);
    case SYS_openat:
      return follow_link(arguments[1], arguments[2] & O_NOFOLLOW);
    case SYS_newfstatat:
      return follow_link(arguments[1], arguments[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
      return follow_link(arguments[1], arguments[2] & AT_SYMLINK_NOFOLLOW);
    case SYS_stat:
    case SYS_access:
    case SYS_getxattr:
      return follow_link(arguments[0]);
    case SYS_openat2:
    case SYS_faccessat:
    case SYS_faccessat2:
      return follow_link(arguments[1]);
    default:
      return std::nullopt;
  }
}

}  // namespace tally::engine

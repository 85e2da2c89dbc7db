#include "runtime/compiled/common/data_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "freestanding/file.h"
#include "runtime/compiled/common/thread_blocks.h"

namespace tally::compiled {
namespace {

constexpr mode_t data_file_mode = 0666;

bool succeeded(int64_t result) {
  if (result != 0) errno = static_cast<int>(-result);
  return result == 0;
}

}  // namespace

void say(const char* format, ...) {
  static char line[3 * PATH_MAX] = "tally: ";
  constexpr size_t prefix_size = sizeof "tally: " - 1;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line + prefix_size, sizeof line - prefix_size, format, arguments);
  va_end(arguments);
  size_t size = 0;
  for (; line[size] != '\0'; ++size) {
    if (static_cast<unsigned char>(line[size]) < ' ') line[size] = '?';
  }
  line[size] = '\n';
  // A reader that has gone must not change how the program ends.
  sigset_t broken_pipe;
  sigset_t previous;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  sigprocmask(SIG_BLOCK, &broken_pipe, &previous);
  if (write(STDERR_FILENO, line, size + 1) < 0 && errno == EPIPE) {
    const timespec at_once{};
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  }
  sigprocmask(SIG_SETMASK, &previous, nullptr);
}

Pages::Pages(size_t size) : data_(map_pages(size)), size_(size) {}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

bool replace_file(const char* path, const char* bytes, size_t size) {
  static constinit freestanding::FileReplacer replacer;
  return succeeded(replacer.replace(path, {bytes, size}));
}

bool write_unique_file(char* pattern, int suffix_size, const char* bytes, size_t size) {
  const int file = mkostemps(pattern, suffix_size, O_CLOEXEC);
  if (file < 0) return false;
  int64_t result = freestanding::write_fully(file, {bytes, size});
  if (close(file) != 0) result = -errno;
  if (result != 0) unlink(pattern);
  return succeeded(result);
}

LockedFile::LockedFile(const char* path) : path_(path) {
  struct stat status {};
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) return;
  // Whoever held the lock before may have put another file in this one's place.
  do {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(path, O_RDWR | O_CREAT | O_CLOEXEC, data_file_mode);
    if (descriptor_ < 0 || TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) != 0) {
      error_ = errno;
      return;
    }
  } while (!is_still_named());
  if (fstat(descriptor_, &status) != 0 || status.st_size == 0) return;
  void* mapping = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (mapping == MAP_FAILED) {
    error_ = errno;
    return;
  }
  data_ = static_cast<char*>(mapping);
  size_ = status.st_size;
}

LockedFile::~LockedFile() {
  if (descriptor_ < 0) return;
  if (data_ != nullptr) munmap(data_, size_);
  if (error_ == 0 && size_ == 0 && is_still_named()) unlink(path_);
  flock(descriptor_, LOCK_UN);  // a child that was forked meanwhile shares the lock
  close(descriptor_);
}

bool LockedFile::is_still_named() const {
  struct stat held {};
  struct stat named {};
  return fstat(descriptor_, &held) == 0 && stat(path_, &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace tally::compiled

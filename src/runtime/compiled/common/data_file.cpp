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

#include "runtime/compiled/common/this_module.h"
#include "runtime/compiled/common/thread_blocks.h"

namespace tally::compiled {
namespace {

constexpr mode_t data_file_mode = 0666;

// Static, because the thread that ends the program may have a small stack.
char resolved_path[PATH_MAX];
char temporary_path[PATH_MAX + 32];

bool write_and_close(int descriptor, const char* bytes, size_t size) {
  if (descriptor < 0) return false;
  while (size > 0) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes, size));
    if (written <= 0) break;
    bytes += written;
    size -= written;
  }
  return close(descriptor) == 0 && size == 0;
}

bool remove_after_failure(const char* path) {
  const int cause = errno;
  unlink(path);
  errno = cause;
  return false;
}

bool write_and_rename(const char* path, const char* bytes, size_t size) {
  const char* target = realpath(path, resolved_path) != nullptr ? resolved_path : path;
  const int folder_size = static_cast<int>(last_name(target) - target);
  std::snprintf(temporary_path, sizeof temporary_path, "%.*s.tally-%lx", folder_size, target,
                process_identity() ^ reinterpret_cast<uintptr_t>(temporary_path));
  const int file = open(temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, data_file_mode);
  if (file < 0) return false;
  if (struct stat old{}; stat(target, &old) == 0) fchmod(file, old.st_mode & ACCESSPERMS);
  return (write_and_close(file, bytes, size) && rename(temporary_path, target) == 0) ||
         remove_after_failure(temporary_path);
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
  if (struct stat status{}; stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    return write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes, size);
  }
  // No signal that can be held back leaves the temporary file behind.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &previous);
  const bool is_written = write_and_rename(path, bytes, size);
  sigprocmask(SIG_SETMASK, &previous, nullptr);
  return is_written;
}

bool write_unique_file(char* pattern, int suffix_size, const char* bytes, size_t size) {
  const int file = mkostemps(pattern, suffix_size, O_CLOEXEC);
  return file >= 0 && (write_and_close(file, bytes, size) || remove_after_failure(pattern));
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

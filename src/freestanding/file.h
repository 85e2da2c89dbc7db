#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <span>

#include "freestanding/system.h"
#include "freestanding/text.h"

namespace tally::freestanding {

// Returns 0, or minus the error number, as do the other functions here that can fail.
inline int64_t write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const int64_t size = system_call(SYS_write, descriptor, bytes.data(), bytes.size());
    if (size < 0 && size != -EINTR) return size;
    if (size > 0) bytes.remove_prefix(size);
  }
  return 0;
}

inline int64_t get_status(const char* path, struct stat& status, int flags = 0) {
  return system_call(SYS_newfstatat, AT_FDCWD, path, &status, flags);
}

// A file that is open for a moment. None stays open, since the program may close any descriptor.
class OpenFile {
public:
  explicit OpenFile(const char* path, int flags = O_RDONLY)
      : number_(
            static_cast<int>(system_call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666))) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (number_ >= 0) system_call(SYS_close, number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  // Minus the error number if it could not be opened.
  int get() const { return number_; }
  void keep_across_exec() const { system_call(SYS_fcntl, number_, F_SETFD, 0); }

  // Returns how many bytes it got.
  size_t read(void* bytes, size_t size) const {
    return std::max<int64_t>(system_call(SYS_read, number_, bytes, size), 0);
  }
  template <typename T>
  bool read_at(uint64_t offset, T& value) const {
    return system_call(SYS_pread64, number_, &value, sizeof value, offset) == sizeof value;
  }
  // Some file systems tell of a failed write only when a descriptor is closed.
  int64_t write(std::string_view bytes) const {
    const int64_t result = number_ < 0 ? number_ : write_fully(number_, bytes);
    if (result != 0) return result;
    const int64_t copy = system_call(SYS_fcntl, number_, F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? 0 : system_call(SYS_close, copy);
  }

  // Calls `visit` with each line, as a `Line`, which cuts a long one short.
  template <typename Line = Text, typename Visit>
  void for_each_line(Visit visit) const {
    Line line;
    char block[1024];
    while (const size_t size = read(block, sizeof block)) {
      for (const char& letter : std::span(block, size)) {
        if (letter != '\n') {
          line << std::string_view(&letter, 1);
          continue;
        }
        visit(line);
        line.clear();
      }
    }
  }

private:
  int number_;
};

// Writes a whole file or, whatever happens, leaves what was there. It is too large for the stack of
// a thread that the program made.
class FileReplacer {
public:
  // `use` gets the new file's descriptor. A device or pipe is simply written to.
  template <typename Use>
  int64_t replace(const char* path, std::string_view bytes, Use use) {
    struct stat old {};
    const bool exists = get_status(path, old) == 0;
    if (exists && !S_ISREG(old.st_mode)) return OpenFile(path, O_WRONLY).write(bytes);
    follow_links(path);
    const SignalsHeld held;  // so that none leaves the temporary file behind
    for (uint64_t number = system_call(SYS_gettid);; ++number) {
      (temporary_ = target_).cut_to(folder_size()) << ".tally-" << number;
      const OpenFile file(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL);
      if (file.get() == -EEXIST) continue;
      if (!file) return file.get();
      if (exists) system_call(SYS_fchmod, file.get(), old.st_mode & ACCESSPERMS);
      int64_t result = file.write(bytes);
      if (result == 0)
        result = system_call(SYS_renameat, AT_FDCWD, temporary_.c_str(), AT_FDCWD, target_.c_str());
      if (result == 0) use(file.get());
      if (result != 0) system_call(SYS_unlinkat, AT_FDCWD, temporary_.c_str(), 0);
      return result;
    }
  }
  int64_t replace(const char* path, std::string_view bytes) {
    return replace(path, bytes, [](int /*descriptor*/) {});
  }

private:
  size_t folder_size() const { return last_name(target_.c_str()) - target_.c_str(); }

  void follow_links(const char* path) {
    constexpr int most_links = 40;
    target_.clear() << path;
    for (int links = 0; links < most_links; ++links) {
      const int64_t size =
          system_call(SYS_readlinkat, AT_FDCWD, target_.c_str(), link_, sizeof link_);
      if (size <= 0) return;
      target_.cut_to(link_[0] == '/' ? 0 : folder_size()) << std::string_view(link_, size);
    }
  }

  LongText target_;
  LongText temporary_;
  char link_[PATH_MAX] = {};
};

}  // namespace tally::freestanding

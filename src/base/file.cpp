#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace tally {
namespace {

// Holds back the signals that would end the process while a temporary file exists.
class SignalsDeferred {
public:
  SignalsDeferred() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ}) {
      sigaddset(&deferred, number);
    }
    pthread_sigmask(SIG_BLOCK, &deferred, &previous_);
  }
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
  ~SignalsDeferred() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

private:
  sigset_t previous_{};
};

// A new file beside `path`, removed again unless it takes that name.
class Replacement {
public:
  explicit Replacement(const std::string& path) : path_(path) {
    std::error_code ignored;
    const auto resolved = std::filesystem::canonical(path, ignored);
    target_ = resolved.empty() ? std::filesystem::path(path) : resolved;
    if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail_with_errno(path, "write");
    temporary_ = target_.parent_path() / ".tally-XXXXXX";
    file_ = Descriptor(mkostemp(temporary_.data(), O_CLOEXEC));
    if (!file_) fail_with_errno(path, "write");
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void commit(std::string_view bytes) {
    write_all(file_.get(), bytes, path_);
    fchmod(file_.get(), permissions());
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno(path_, "write");
    temporary_.clear();
  }

private:
  mode_t permissions() const {
    struct stat old {};
    if (stat(target_.c_str(), &old) == 0) return old.st_mode & 0777;
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
  }

  SignalsDeferred signals_;
  std::string path_;
  std::filesystem::path target_;
  std::string temporary_;
  Descriptor file_;
};

bool is_written_in_place(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  if (S_ISDIR(status.st_mode)) fail("{}: cannot write: it is a folder", path);
  return !S_ISREG(status.st_mode);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string read_all(int descriptor, std::string_view name) {
  struct stat status {};
  fstat(descriptor, &status);
  std::string bytes(static_cast<size_t>(status.st_size) + 4096, '\0');
  size_t size = 0;
  while (true) {
    if (size == bytes.size()) bytes.resize(size * 2);
    const ssize_t got = read(descriptor, bytes.data() + size, bytes.size() - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_with_errno(name, "read");
    if (got > 0) size += static_cast<size_t>(got);
  }
  bytes.resize(size);
  return bytes;
}

void write_all(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno(name, "write");
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

std::string read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_with_errno(path, "read");
  return read_all(file.get(), path);
}

void write_file(const std::string& path, std::string_view bytes) {
  if (!is_written_in_place(path)) return Replacement(path).commit(bytes);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file) fail_with_errno(path, "write");
  write_all(file.get(), bytes, path);
}

void write_output(const std::string& path, std::string_view bytes) {
  if (path.empty() || path == "-") return write_all(STDOUT_FILENO, bytes, "standard output");
  write_file(path, bytes);
}

void check_writable(const std::string& path) {
  if (!is_written_in_place(path)) {
    const Replacement trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    fail_with_errno(path, "write");
  }
}

}  // namespace tally

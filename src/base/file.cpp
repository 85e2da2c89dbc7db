#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/program_file.h"
#include "base/sink.h"

namespace tally {
namespace {

// Holds back the signals that would end the process while a temporary file exists.
class SignalsDeferred {
public:
  SignalsDeferred() {
    sigset_t deferred;
    sigemptyset(&deferred);
    for (const int number : numbers) sigaddset(&deferred, number);
    pthread_sigmask(SIG_BLOCK, &deferred, &previous_);
  }
  SignalsDeferred(const SignalsDeferred&) = delete;
  SignalsDeferred& operator=(const SignalsDeferred&) = delete;
  ~SignalsDeferred() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

  // Whether the process will end as soon as this object does.
  bool holds_a_fatal_one() const {
    sigset_t pending;
    sigpending(&pending);
    for (const int number : numbers) {
      struct sigaction action {};
      if (sigismember(&pending, number) == 1 && sigismember(&previous_, number) == 0 &&
          sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
        return true;
      }
    }
    return false;
  }

private:
  static constexpr int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
  sigset_t previous_{};
};

// A new file beside `path`, removed again unless it takes that name.
class Replacement {
public:
  explicit Replacement(const std::string& path) : path_(path) {
    check_not_program(path);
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

  int descriptor() const { return file_.get(); }
  bool is_interrupted() const { return signals_.holds_a_fatal_one(); }

  void commit() {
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

// A file, device or pipe that is being written; standard output for an empty path.
class Destination {
public:
  explicit Destination(const std::string& path) : name_(path.empty() ? "standard output" : path) {
    if (path.empty()) return;
    if (is_written_in_place(path)) {
      in_place_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
      if (!in_place_) fail_with_errno(path, "write");
    }
    descriptor_ = in_place_ ? in_place_.get() : replacement_.emplace(path).descriptor();
  }

  void write(std::string_view bytes) { write_all(descriptor_, bytes, name_); }
  void stop_if_interrupted() const {
    if (replacement_ && replacement_->is_interrupted()) fail("{}: interrupted", name_);
  }
  void finish(std::string_view last_bytes) {
    write(last_bytes);
    if (replacement_) replacement_->commit();
  }

private:
  std::string name_;
  Descriptor in_place_;
  std::optional<Replacement> replacement_;
  int descriptor_ = STDOUT_FILENO;
};

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor open_to_read(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_with_errno(path, "read");
  return file;
}

// Fills `bytes` from `size` on, and returns how far it got; less than all only at the end.
static size_t fill(int descriptor, std::string& bytes, size_t size, std::string_view name) {
  while (size < bytes.size()) {
    const ssize_t got = read(descriptor, bytes.data() + size, bytes.size() - size);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_with_errno(name, "read");
    if (got > 0) size += static_cast<size_t>(got);
  }
  return size;
}

std::string read_next(int descriptor, size_t size, std::string_view name) {
  std::string bytes(size, '\0');
  bytes.resize(fill(descriptor, bytes, 0, name));
  return bytes;
}

std::string bytes_between(const Descriptor& file, uint64_t start, uint64_t end) {
  std::string bytes(end - std::min(start, end), '\0');
  const ssize_t got = pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(start));
  bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return bytes;
}

std::string read_all(int descriptor, std::string_view name, std::string_view start) {
  struct stat status {};
  fstat(descriptor, &status);
  std::string bytes(start.size() + static_cast<size_t>(status.st_size) + 4096, '\0');
  size_t size = start.copy(bytes.data(), start.size());
  while ((size = fill(descriptor, bytes, size, name)) == bytes.size()) bytes.resize(size * 2);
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

std::string read_file(const std::string& path) { return read_all(open_to_read(path).get(), path); }

void write_file(const std::string& path, std::string_view bytes) {
  if (path.empty()) fail("cannot write a file without a name");
  Destination(path).finish(bytes);
}

void write_output(const std::string& path, std::string_view bytes) {
  Destination(path == "-" ? "" : path).finish(bytes);
}

// Nothing is opened before there are bytes for it, so the work that precedes them can be
// interrupted at once.
void stream_output(const std::string& path, const ByteSource& source) {
  constexpr size_t buffer_size = 1 << 16;
  std::optional<Destination> destination;
  std::string buffer;
  source([&](std::string_view piece) {
    if (buffer.size() + piece.size() < buffer_size) return void(buffer += piece);
    if (!destination) destination.emplace(path == "-" ? "" : path);
    destination->stop_if_interrupted();
    destination->write(buffer);
    destination->write(piece);
    buffer.clear();
  });
  destination ? destination->finish(buffer) : write_output(path, buffer);
}

void check_writable(const std::string& path) {
  if (!is_written_in_place(path)) {
    const Replacement trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    fail_with_errno(path, "write");
  }
}

}  // namespace tally

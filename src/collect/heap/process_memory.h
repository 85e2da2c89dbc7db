#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "base/error.h"
#include "base/file.h"

namespace tally {

// The memory of a process that tally may debug. Even its code can be written.
class ProcessMemory {
public:
  explicit ProcessMemory(pid_t process)
      : file_(open(fmt::format("/proc/{}/mem", process).c_str(), O_RDWR | O_CLOEXEC)) {
    if (!file_) fail_with_errno("its memory", "open");
  }

  std::string read(uint64_t address, size_t size) const {
    std::string bytes(size, '\0');
    if (pread(file_.get(), bytes.data(), size, static_cast<off_t>(address)) != std::ssize(bytes))
      fail_with_errno("its memory", "read");
    return bytes;
  }

  void write(uint64_t address, const void* bytes, size_t size) const {
    if (pwrite(file_.get(), bytes, size, static_cast<off_t>(address)) != static_cast<ssize_t>(size))
      fail_with_errno("its memory", "write");
  }
  void write(uint64_t address, std::string_view bytes) const {
    write(address, bytes.data(), bytes.size());
  }

private:
  Descriptor file_;
};

}  // namespace tally

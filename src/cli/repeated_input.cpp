#include "cli/repeated_input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/messages.h"
#include "base/signals.h"

namespace tally {
namespace {

Descriptor checked(int number) {
  if (number < 0) fail("cannot keep standard input for the second run: {}", std::strerror(errno));
  return Descriptor(number);
}

// Ends with the input, or when the program no longer reads.
void pass_on_and_copy(Descriptor input, Descriptor program, Descriptor copy) {
  std::array<char, 1 << 16> buffer{};
  std::array<pollfd, 2> ends = {{{input.get(), POLLIN}, {program.get()}}};
  while (poll(ends.data(), ends.size(), -1) > 0 && ends[1].revents == 0) {
    const ssize_t size = read(input.get(), buffer.data(), buffer.size());
    if (size <= 0) return;
    const std::string_view bytes(buffer.data(), static_cast<size_t>(size));
    try {
      if (copy) write_all(copy.get(), bytes, "the copy of standard input");
    } catch (const Error& error) {
      warn("{}, so the second run gets only part of the input", error.what());
      copy = Descriptor();
    }
    if (write(program.get(), bytes.data(), bytes.size()) != size) return;
  }
}

}  // namespace

RepeatedInput::RepeatedInput() : start_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0) return;
  if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode)) return;

  const char* folder = std::getenv("TMPDIR");
  std::string path = std::string(folder != nullptr ? folder : "/tmp") + "/tally-input-XXXXXX";
  Descriptor copy = checked(mkostemp(path.data(), O_CLOEXEC));
  copy_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  unlink(path.c_str());
  Descriptor input = checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  std::array<int, 2> ends{};
  const Descriptor for_program = checked(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1);
  dup2(for_program.get(), STDIN_FILENO);

  // The thread takes no signals. Nobody waits for it, since the input may never end.
  const BlockedSignals all;
  std::thread(pass_on_and_copy, std::move(input), Descriptor(ends[1]), std::move(copy)).detach();
}

void RepeatedInput::rewind() {
  if (copy_) {
    lseek(copy_.get(), 0, SEEK_SET);
    dup2(copy_.get(), STDIN_FILENO);
  } else if (start_ >= 0) {
    lseek(STDIN_FILENO, start_, SEEK_SET);
  }
}

}  // namespace tally

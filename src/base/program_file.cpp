#include "base/program_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"

namespace tally {

std::string start_of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(128, '\0');
  start.resize(std::max<ssize_t>(read(file.get(), start.data(), start.size()), 0));
  return start;
}

bool is_program_file(const std::string& path) {
  const std::string start = start_of_file(path);
  return start.starts_with(ELFMAG) || start.starts_with("#!");
}

void check_not_program(const std::string& output) {
  if (is_program_file(output)) {
    fail("{}: will not replace it, since it is a program, library or script", output);
  }
}

}  // namespace tally

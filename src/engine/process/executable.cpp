#include "engine/process/executable.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "engine/support/elf_image.h"

namespace tally::engine {

using recording::Obstacle;

namespace {

bool is_blank(char character) { return character == ' ' || character == '\t'; }

bool grants_privileges(int file) {
  struct stat status {};
  system_call(SYS_fstat, file, &status);
  constexpr mode_t sets_group = S_ISGID | S_IXGRP;
  return (status.st_mode & S_ISUID) != 0 || (status.st_mode & sets_group) == sets_group ||
         (system_call(SYS_geteuid) != 0 &&
          system_call(SYS_fgetxattr, file, "security.capability", 0, 0) > 0);
}

}  // namespace

Executable::Executable(const char* path) {
  for (char* line : lines_) {
    obstacle_ = open(path);
    if (obstacle_ == Obstacle::system_error && word_count_ != 0)
      obstacle_ = Obstacle::lacks_interpreter;
    if (obstacle_ != Obstacle::none) return;
    system_call(SYS_pread64, file_, line, line_size, 0);
    path = read_interpreter(line);
    if (path == nullptr) {
      obstacle_ = check_binary(line);
      return;
    }
  }
  obstacle_ = Obstacle::system_error;
  error_ = ELOOP;
}

Executable::~Executable() {
  if (file_ >= 0) system_call(SYS_close, file_);
}

Obstacle Executable::open(const char* path) {
  if (file_ >= 0) system_call(SYS_close, file_);
  file_ = -1;
  struct stat status {};
  int64_t result = system_call(SYS_stat, path, &status);
  if (result == 0 && !S_ISREG(status.st_mode)) result = -EACCES;
  if (result == 0) result = system_call(SYS_faccessat2, AT_FDCWD, path, X_OK, AT_EACCESS);
  if (result == -ENOSYS || result == -EPERM) result = system_call(SYS_access, path, X_OK);
  error_ = static_cast<int>(-result);
  if (result != 0) return Obstacle::system_error;
  file_ = static_cast<int>(system_call(SYS_open, path, O_RDONLY));
  return file_ >= 0 ? Obstacle::none : Obstacle::is_unreadable;
}

// As the kernel reads the line: the interpreter, and then all the rest as one argument.
const char* Executable::read_interpreter(char* line) {
  if (after_prefix(line, "#!") == nullptr) return nullptr;
  char* end = line;
  while (*end != '\0' && *end != '\n') ++end;
  while (is_blank(end[-1])) --end;
  *end = '\0';
  char* name = line + 2;
  while (is_blank(*name)) ++name;
  if (*name == '\0') return nullptr;
  char* argument = name;
  while (*argument != '\0' && !is_blank(*argument)) ++argument;
  if (*argument != '\0') *argument++ = '\0';
  while (is_blank(*argument)) ++argument;
  if (*argument != '\0') words_[word_count_++] = argument;
  return words_[word_count_++] = name;
}

Obstacle Executable::check_binary(const char* start) const {
  if (after_prefix(start, ELFMAG) == nullptr) return Obstacle::unknown_format;
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  if (header.e_machine == EM_NONE) return Obstacle::is_damaged;
  if (header.e_machine != EM_X86_64 && header.e_machine != EM_386) return Obstacle::is_foreign;
  if (header.e_ident[EI_CLASS] == ELFCLASS32 || header.e_machine == EM_386)
    return Obstacle::is_32_bit;
  ElfImage image;
  if (!image.read(file_)) return Obstacle::is_damaged;
  if (grants_privileges(file_)) return Obstacle::is_setuid;
  char loader[recording::longest_path];
  const bool lacks_loader =
      image.read_loader_path(file_, loader) && system_call(SYS_access, loader, R_OK) != 0;
  return lacks_loader ? Obstacle::lacks_interpreter : Obstacle::none;
}

}  // namespace tally::engine

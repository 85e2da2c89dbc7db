#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"

namespace tally {

MappedFile::MappedFile(int descriptor, size_t size, std::string_view name) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) fail_with_errno(name, "read");
  mapping_.reset(start, [size](void* mapped) { munmap(mapped, size); });
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile MappedFile::of_rest(int descriptor, std::string_view start, std::string_view name) {
  constexpr size_t piece_size = 1 << 20;
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      lseek(descriptor, 0, SEEK_CUR) == std::ssize(start)) {
    return {descriptor, static_cast<size_t>(status.st_size), name};
  }
  std::string path = std::filesystem::temp_directory_path() / "tally-XXXXXX";
  const Descriptor copy(mkostemp(path.data(), O_CLOEXEC));
  if (!copy) fail_with_errno(path, "write");
  unlink(path.c_str());
  size_t size = 0;
  for (std::string piece(start); !piece.empty(); piece = read_next(descriptor, piece_size, name)) {
    write_all(copy.get(), piece, path);
    size += piece.size();
  }
  return {copy.get(), size, name};
}

void MappedFile::release() const {
  if (mapping_) madvise(mapping_.get(), bytes_.size(), MADV_DONTNEED);
}

}  // namespace tally

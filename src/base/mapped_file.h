#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace tally {

// A file's bytes, which take memory only as they are read. Copies share the mapping.
class MappedFile {
public:
  MappedFile() = default;
  // Of a regular file that is not empty. `name` is for messages.
  MappedFile(int descriptor, size_t size, std::string_view name);
  // Of any file, of which `start` has been read. A pipe is first saved under $TMPDIR.
  static MappedFile of_rest(int descriptor, std::string_view start, std::string_view name);

  std::string_view bytes() const { return bytes_; }
  // Gives back the memory of what has been read. It can still be read again.
  void release() const;

private:
  std::shared_ptr<void> mapping_;
  std::string_view bytes_;
};

}  // namespace tally

#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "unwind/frame_table.h"

namespace tally::profiler {

// The program or one of its libraries. From glibc 2.35, finding one takes none of the loader's
// locks.
class LoadedObject {
public:
  static std::optional<LoadedObject> at(uint64_t address);

  // Static programs have no index of their CFI, so this builds one. It is not thread-safe.
  static void index_static_program();

  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }
  bool contains(uint64_t address) const { return start_ <= address && address < end_; }
  std::string_view name() const { return name_; }
  std::string_view build_id() const;
  bool is_entry_point(uint64_t address) const;
  unwind::FrameTable frame_table() const;

private:
  unwind::Section loaded_from(uint64_t address) const;

  uint64_t start_ = 0;
  uint64_t end_ = 0;
  uint64_t bias_ = 0;
  uint64_t entry_ = 0;
  const char* name_ = "";
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace tally::profiler

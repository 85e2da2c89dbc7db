#pragma once

#include <cstdint>

#include "recording/cnt_layout.h"
#include "runtime/compiled/common/data_file.h"
#include "runtime/compiled/common/this_module.h"

namespace tally::compiled {

// The bytes of a .cnt file for this module, with all counts zero at first.
class CountImage {
public:
  CountImage(const ThisModule& module, const char* tables, const char* tables_end);

  const Pages& bytes() const { return bytes_; }

  // Adds the counters that lie `distance` bytes from the units' own arrays.
  void add_counters(intptr_t distance);
  // Adds the counts of a file. Returns null, or else why that cannot be done.
  const char* add_file(const char* file, size_t size);
  void seal();

private:
  cnt::FileHeader& header() const { return *reinterpret_cast<cnt::FileHeader*>(bytes_.data()); }
  uint64_t* counters() const;

  const char* tables_;
  const char* tables_end_;
  Pages bytes_;
};

// Whether this process wrote the file, at an earlier unloading of the same shared object.
bool is_own_count_file(const char* file, size_t size);

}  // namespace tally::compiled

#pragma once

#include "base/mapped_file.h"
#include "formats/formats.h"

namespace tally {

constexpr size_t perf_data_magic_size = 8;

bool is_perf_data(std::string_view bytes);
Profile read_perf_data(const std::string& path, std::string_view bytes, const LoadOptions& options);
// The same, in memory that does not grow with the file.
Profile read_mapped_perf_data(const std::string& path, const MappedFile& file,
                              const LoadOptions& options);

}  // namespace tally

#pragma once

// Other tools' heap profiles.

#include <string>
#include <string_view>

#include "formats/formats.h"

namespace tally {

// gperftools' heap profile, whole or sampled.
bool is_gperftools_heap(std::string_view bytes);
Profile read_gperftools_heap(const std::string& path, std::string_view bytes,
                             const LoadOptions& options);

bool is_massif_file(std::string_view bytes);
Profile read_massif(std::string_view name, std::string_view bytes);

struct MassifOptions {
  std::string description = "(none)";  // the options, as they were given
  uint64_t depth = 30;
  double threshold = 1;  // percent
  uint64_t detailed_frequency = 10;
  uint64_t most_snapshots = 100;
};
void write_massif(const Profile& profile, const ProcessHeap& heap, const MassifOptions& options,
                  const ByteSink& out);
// Of the largest process.
void export_massif(const Profile& profile, const ExportOptions& options, const ByteSink& out);

}  // namespace tally

#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tally {

// What is known of a run that another tool sampled. Its processes are gone, so /proc is not asked.
struct PastRun {
  std::map<std::string, std::string> build_ids;  // by path
  std::string binary;                            // that the user offers; may be empty
  int64_t date = INT64_MAX;  // seconds since the epoch; a newer binary is not the one that ran
  bool has_monotonic_times = false;
};

// Where perf keeps its copy of a build: `kind` is "elf", "vdso" or "kallsyms".
std::string path_in_build_id_cache(const std::string& build_id, std::string_view kind);

}  // namespace tally

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "symbols/elf_file.h"

namespace tally {

// A process whose /tmp/perf-PID.map may name the code of a module.
struct PerfMapSource {
  ModuleId module;
  uint32_t pid = 0;
  int64_t since = 0;  // seconds since the epoch; an older file is another process's
};

// What a collector or a reader knows about naming its addresses that the profile does not say.
struct Naming {
  // The files that ran, in case the program has deleted or replaced them.
  std::map<ModuleId, ElfFile> held_files;
  // Files that the user offers for the modules with the same build id or, without one, name.
  std::vector<std::string> binaries;
  std::vector<PerfMapSource> perf_maps;
  // A library whose debug file in /usr/lib/debug has more bytes than this gets names, no lines.
  uint64_t library_debug_budget = UINT64_MAX;
  // The part of the collector's work that needs functions. It must own all that it refers to.
  std::function<void(Profile&)> afterwards;
};

}  // namespace tally

#pragma once

// Stands in for Massif, with the heap recorder.

#include <string>
#include <vector>

#include "base/process.h"
#include "formats/heap/heap_formats.h"

namespace tally {

struct MassifRequest {
  // Returns false if it is none of Massif's own. Throws for a bad value.
  bool read_option(const std::string& name, const std::string& value);

  MassifOptions file;
  std::string time_unit;
  std::vector<std::string> allocating_functions;
  std::vector<std::string> ignored_functions;
};

// Writes a file for each process.
ExitStatus run_massif(const MassifRequest& request, const std::vector<std::string>& command,
                      bool follows_exec, const std::string& file_pattern);

}  // namespace tally

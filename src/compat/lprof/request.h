#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tally {

struct LprofRequest {
  bool lists = false;                 // -p
  bool summarises = false;            // -s
  bool marks_unexecuted = false;      // -x
  std::vector<std::string> folders;   // -I
  std::vector<std::string> sources;   // -r
  std::string count_file;             // -c
  std::string program;                // -o
  std::vector<std::string> to_merge;  // -m
  std::string destination;            // -d
  bool ignores_times = false;         // -T
  bool shows_version = false;         // -V
  bool shows_help = false;

  // Throws for options that do not go together.
  static LprofRequest of(const std::vector<std::string>& arguments);
  static std::string_view help();
};

}  // namespace tally

#pragma once

// The files of GCC's and clang's coverage and feedback instrumentation.

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

bool is_gcov_notes(std::string_view bytes);
bool is_gcov_data(std::string_view bytes);

// Reads a .gcno or a .gcda file, together with the other one, which it finds by the path.
// Notes without data are a unit that never ran.
Profile read_gcov(const std::string& path, std::string_view bytes);

// The path of the notes for this data. Throws if there are none.
std::string find_gcov_notes(const std::string& path, std::string_view data);

// Leaves out the .gcno files that one of the .gcda files will bring along.
std::vector<std::string> without_paired_notes(std::vector<std::string> paths);

struct GcovFile {
  std::string name;
  std::string_view bytes;  // of data: empty if the unit never ran
};
Profile gcov_profile(const GcovFile& notes, const GcovFile& data);

}  // namespace tally

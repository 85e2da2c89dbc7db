#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profile/code.h"

namespace tally {

// SourceFile::hash for these contents: XXH64 with seed 0, and never 0.
uint64_t hash_source(std::string_view text);

// The same for the file at `path`; 0 unless it is a readable regular file.
uint64_t hash_source_file(const std::string& path);

struct SourceText {
  enum class State : uint8_t {
    missing,
    unchanged,
    unchecked,  // the profile has no hash for it
    changed,    // its lines may not be the ones that ran
  };

  State state = State::missing;
  std::string path;  // where it was found
  std::string text;
};

// Looks at the recorded path, then in each folder and the current one for ever shorter ends of that
// path. A file with the recorded hash wins over all others. The last resort is debuginfod.
SourceText find_source(const SourceFile& file, const std::vector<std::string>& folders = {});

// Whether find_source has anything to read. This reads nothing.
bool may_have_source(const SourceFile& file, const std::vector<std::string>& folders);

// `path`, under `folder` unless it is absolute, without "." and "x/.." steps.
std::string join_path(std::string_view folder, std::string_view path);

}  // namespace tally

#pragma once

// What a command line of GCC or clang asks for.

#include <string>
#include <string_view>
#include <vector>

namespace tally {

// For our `as`. The real one rejects it, so a compiler that bypasses ours cannot go unnoticed.
inline constexpr std::string_view count_lines_option = "--tally-count-lines";

// Replaces each @FILE with the words in that file. One that cannot be read stays, as in GCC.
std::vector<std::string> expand_response_files(const std::vector<std::string>& words);
std::string as_response_file(const std::vector<std::string>& words);

struct CompilerRequest {
  std::vector<std::string> words;  // without -ql
  bool counts_lines = false;       // -ql
  bool counts_calls = false;       // -pg
  bool compiles = false;           // some input is source code
  bool links = false;              // a program or a shared object
  bool wants_debug_info = false;

  static CompilerRequest of(const std::vector<std::string>& arguments);
};

}  // namespace tally

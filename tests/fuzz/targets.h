#pragma once

// One function for each parser. It may refuse its input by throwing an Error. Anything else that
// goes wrong is a finding.

#include <string_view>
#include <utility>

#include "profile/profile.h"

namespace tally::fuzz {

using Target = void (*)(std::string_view input);

// Throws if there is none of this name.
Target find_target(std::string_view name);
void run(Target target, std::string_view input);

// Ends the process unless the profile keeps the model's promises.
void check_valid(const Profile& profile);

// Some parsers read two things, which an input holds before and after this mark.
inline std::pair<std::string_view, std::string_view> split_pair(std::string_view input) {
  constexpr std::string_view mark = "\nsecond part\n";
  const size_t at = input.find(mark);
  if (at == std::string_view::npos) return {input, {}};
  return {input.substr(0, at), input.substr(at + mark.size())};
}

// profiles.cpp
void tally_file(std::string_view input);
void count_file(std::string_view input);
void gcov_files(std::string_view input);
void gmon_file(std::string_view input);
void read_as(std::string_view format, std::string_view input);

// binaries.cpp
void elf_file(std::string_view input);
void call_frames(std::string_view input);
void jitdump(std::string_view input);

// cache.cpp
void cache_file(std::string_view input);

// texts.cpp
void assembly(std::string_view input);
void memory_maps(std::string_view input);
void names(std::string_view input);

}  // namespace tally::fuzz

#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "formats/callgrind/header.h"
#include "profile/profile_builder.h"

namespace tally::callgrind {

// The numbers that start a cost line.
struct Place {
  uint64_t address = 0;
  uint64_t line = 0;
  uint64_t other = 0;
};

// A function as the file names it.
struct Named {
  std::string_view object;
  std::string_view file;
  std::string_view name;
  auto operator<=>(const Named&) const = default;
};

// Turns the file's names into the profile's functions and locations.
class CodeNamer {
public:
  CodeNamer(ProfileBuilder& builder, const HeaderReader& header)
      : builder_(builder), header_(header) {}

  // Holds for the functions of this name that have not been asked for yet.
  void set_short_name(std::string_view name, std::string_view short_name);

  FunctionId function_for(const Named& named);
  LocationId location_for(FunctionId function, std::string_view file, const Place& place);

  // Whether the name is that of a function within its own recursion, such as "f'2".
  bool is_deeper(std::string_view name) const;

private:
  std::string_view without_suffixes(std::string_view name) const;
  std::string path_for(std::string_view text) const;
  Function describe(std::string_view object, std::string_view name);

  ProfileBuilder& builder_;
  const HeaderReader& header_;
  std::map<Named, FunctionId> known_;
  std::map<std::string_view, std::string_view> short_names_;
  std::string_view last_file_name_;
  FileId last_file_;
};

}  // namespace tally::callgrind

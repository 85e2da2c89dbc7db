#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "toolchain/pgo/pgo.h"
#include "toolchain/pgo/steps.h"

namespace tally::pgo {

// What one build wrote in or below the current folder.
struct Products {
  std::vector<std::string> binaries;  // programs and shared libraries
  std::vector<std::string> objects;   // and archives
  std::vector<std::string> notes;     // .gcno files

  bool empty() const { return binaries.empty() && objects.empty(); }
  bool mention(std::string_view text) const;
};

// The user's project in the current folder.
class Project {
public:
  // `folder` is ours, and no part of the project.
  Project(const PgoOptions& options, std::string folder);

  // The four variables, with these flags after the user's own.
  Environment variables(const std::string& flags, bool also_for_fortran = true) const;

  // Builds everything again. Throws if that fails, or if `evidence` of the flags is in none of the
  // products. `what` names the build in messages.
  Products build(std::string_view what, const Environment& variables,
                 std::string_view evidence = {}) const;

private:
  const PgoOptions& options_;
  std::string folder_;
  std::string default_flags_;
};

// The files in and below a folder whose names end so, sorted.
std::vector<std::string> files_below(const std::string& folder, std::string_view suffix);

}  // namespace tally::pgo

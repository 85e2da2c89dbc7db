#pragma once

#include <map>
#include <string>

#include "toolchain/pgo/project.h"

namespace tally::pgo {

// Copies of one build's programs and libraries, so that a command can be run on either build.
class SavedBuild {
public:
  SavedBuild(std::string folder, const Products& products);
  SavedBuild(const SavedBuild&) = delete;
  SavedBuild& operator=(const SavedBuild&) = delete;
  ~SavedBuild();

  void put_in_place() const;

private:
  std::string folder_;
  std::map<std::string, std::string> copies_;  // by the original's path
};

// Runs the evaluation command on both builds, and returns the comparison as text. Whatever
// happens, it leaves `after` in place.
std::string evaluate(const PgoOptions& options, const std::string& folder, const SavedBuild& before,
                     const SavedBuild& after);

}  // namespace tally::pgo

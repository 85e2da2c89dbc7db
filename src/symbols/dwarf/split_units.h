#pragma once

#include <list>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "symbols/dwarf/unit.h"

namespace tally::dwarf {

// Finds what -gsplit-dwarf left out of a binary: in a .dwp package, or in each unit's .dwo file.
// It looks beside the binary and beside its debug file, which may be the same.
class SplitUnits {
public:
  SplitUnits(const std::string& binary_path, const std::string& debug_path);

  // The result lives until the next call. Throws if there is none.
  Unit& find(const Unit& skeleton);

private:
  bool open_in_file(const std::string& path, const Unit& skeleton);

  std::set<std::string> folders_;
  std::list<DwarfFile> packages_;
  std::unordered_map<uint64_t, std::pair<DwarfFile*, PackageOffsets>> packaged_;  // by id
  std::unique_ptr<DwarfFile> file_;
  std::unique_ptr<Unit> unit_;
};

}  // namespace tally::dwarf

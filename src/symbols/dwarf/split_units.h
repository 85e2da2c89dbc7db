#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "symbols/dwarf/unit.h"

namespace tally::dwarf {

// Finds what -gsplit-dwarf left out of a binary: in BINARY.dwp, or in each unit's .dwo file.
class SplitUnits {
public:
  explicit SplitUnits(const std::string& binary_path);

  // The result lives until the next call. Throws if there is none.
  Unit& find(const Unit& skeleton);

private:
  bool open_in_file(const std::string& path, const Unit& skeleton);

  std::string binary_folder_;
  std::unique_ptr<DwarfFile> package_;
  std::unordered_map<uint64_t, PackageOffsets> packaged_;  // by id
  std::unique_ptr<DwarfFile> file_;
  std::unique_ptr<Unit> unit_;
};

}  // namespace tally::dwarf

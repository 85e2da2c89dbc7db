#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/formats.h"
#include "formats/stacks/stack_importer.h"
#include "symbols/memory_map.h"

namespace tally {

// Turns the run-time addresses of another tool's profile into locations, by way of the mappings
// that it lists. Code whose binary is missing or of another build is named by address, with a
// warning.
class MappedAddresses {
public:
  // Throws if the binary that the user named cannot be read.
  MappedAddresses(StackImporter& importer, std::vector<MappedCode> mappings,
                  std::string profile_path, const LoadOptions& options);

  std::optional<size_t> mapping_holding(uint64_t address) const;

  // Evidence about which build ran. Give all of it before asking for a location.
  void saw_return_address(uint64_t address);

  // Throws if the program that the user named is not the one that ran.
  LocationId location(std::optional<size_t> mapping, uint64_t address);
  // The same where the profile has the names itself, so that the binary is not needed.
  LocationId named_location(std::optional<size_t> mapping, uint64_t address,
                            std::span<const StackImporter::Line> lines);

private:
  struct Region {
    MappedCode mapping;
    std::set<uint64_t> return_addresses;
    bool is_program = false;
    ModuleId module;  // none until it is first used
    uint64_t bias = 0;
    std::optional<std::string> problem;  // why it has no binary
  };

  void find_program(const std::string& program);
  void open(Region& region);

  StackImporter& importer_;
  std::vector<Region> regions_;
  std::map<uint64_t, size_t> by_end_;
  std::string profile_path_;
  std::string program_;
  WarningHandler warn_;
  std::set<std::string> reported_;
};

}  // namespace tally

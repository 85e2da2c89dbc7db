#include "formats/stacks/mapped_addresses.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "symbols/mapped_binary.h"

namespace tally {

MappedAddresses::MappedAddresses(StackImporter& importer, std::vector<MappedCode> mappings,
                                 std::string profile_path, const LoadOptions& options)
    : importer_(importer),
      profile_path_(std::move(profile_path)),
      program_(options.binary),
      warn_(options.warn) {
  for (MappedCode& mapping : mappings) regions_.push_back({std::move(mapping)});
  if (!program_.empty()) find_program(program_);
  for (size_t index = 0; index < regions_.size(); ++index) {
    by_end_.emplace(regions_[index].mapping.end, index);
  }
}

// The program may have been moved or renamed since it ran.
void MappedAddresses::find_program(const std::string& program) {
  const ElfFile binary(program);
  const auto likeness = [&](const Region& region) {
    const MappedCode& mapping = region.mapping;
    const std::string_view name = base_name(mapping.path);
    if (!mapping.is_file()) return 0;
    if (!mapping.build_id.empty() && mapping.build_id == binary.build_id()) return 3;
    if (name == base_name(program)) return 2;
    return name.ends_with(".so") || name.find(".so.") != std::string_view::npos ? 0 : 1;
  };
  const auto best = std::ranges::max_element(regions_, {}, likeness);
  if (best != regions_.end() && likeness(*best) > 0) {
    for (Region& region : regions_) region.is_program = region.mapping.path == best->mapping.path;
    return;
  }
  // Old profiles list no mappings, and their programs run at the addresses they were linked for.
  for (const Elf64_Phdr& segment : binary.segments()) {
    if (binary.header().e_type != ET_EXEC || (segment.p_flags & PF_X) == 0) continue;
    regions_.push_back(
        {{segment.p_vaddr, segment.p_vaddr + segment.p_memsz, segment.p_offset, program}});
    regions_.back().is_program = true;
  }
}

std::optional<size_t> MappedAddresses::mapping_holding(uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  if (next == by_end_.end() || regions_[next->second].mapping.start > address) return std::nullopt;
  return next->second;
}

void MappedAddresses::saw_return_address(uint64_t address) {
  if (const auto index = mapping_holding(address))
    regions_[*index].return_addresses.insert(address);
}

void MappedAddresses::open(Region& region) {
  if (region.module) return;
  const MappedCode& mapping = region.mapping;
  const std::string& path = region.is_program ? program_ : mapping.path;
  std::optional<ElfFile> binary;
  try {
    // This kernel's vDSO stands in for the profiled one only if they are known to be the same.
    if (mapping.is_file() || !mapping.build_id.empty()) {
      binary = open_mapped_binary(path, mapping, profile_path_, region.return_addresses);
    } else {
      region.problem = "";
    }
  } catch (const Error& error) {
    region.problem = error.what();
  }
  region.bias = load_bias(mapping, binary ? &*binary : nullptr);
  region.module = importer_.builder().module(path.empty() ? "[unknown]" : path,
                                             binary ? binary->build_id() : mapping.build_id);
}

LocationId MappedAddresses::location(std::optional<size_t> mapping, uint64_t address) {
  if (!mapping || regions_[*mapping].mapping.path.empty()) {
    const std::string name = fmt::format("{:#x}", address);
    return importer_.location({}, 0, std::array{StackImporter::Line{name}});
  }
  Region& region = regions_[*mapping];
  open(region);
  if (!region.problem) return importer_.builder().location({region.module, address - region.bias});
  if (region.is_program) {
    fail("{}; name the binary that ran, or profile this one again", *region.problem);
  }
  if (!region.problem->empty() && reported_.insert(*region.problem).second) {
    const std::string message = fmt::format(
        "{}; its code is shown by address (--binary names the one that ran)", *region.problem);
    warn_(message);
    importer_.note(message);
  }
  const std::string_view file = base_name(region.mapping.path);
  const std::string name = region.mapping.is_file()
                               ? fmt::format("{}+{:#x}", file, address - region.bias)
                               : std::string(file);
  return importer_.location(region.module, 0, std::array{StackImporter::Line{name}});
}

LocationId MappedAddresses::named_location(std::optional<size_t> mapping, uint64_t address,
                                           std::span<const StackImporter::Line> lines) {
  if (!mapping) return importer_.location({}, 0, lines);
  Region& region = regions_[*mapping];
  open(region);
  const bool is_known = !region.problem && address != 0 && !region.mapping.build_id.empty();
  return importer_.location(region.module, is_known ? address - region.bias : 0, lines);
}

}  // namespace tally

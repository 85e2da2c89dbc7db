#include "symbols/mapped_binary.h"

#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "processor/instruction_set.h"

namespace tally {
namespace {

// Only the file in the place where it ran counts, since a copy has a new date anyway.
bool changed_after_profile(const std::string& path, const MappedCode& mapping,
                           const std::string& profile_path) {
  struct stat binary {};
  struct stat original {};
  struct stat profile {};
  return stat(path.c_str(), &binary) == 0 && stat(mapping.path.c_str(), &original) == 0 &&
         stat(profile_path.c_str(), &profile) == 0 && binary.st_ino == original.st_ino &&
         std::tie(binary.st_mtim.tv_sec, binary.st_mtim.tv_nsec) >
             std::tie(profile.st_mtim.tv_sec, profile.st_mtim.tv_nsec);
}

// A few strays are normal: code that a signal interrupted, and the starts of coroutines.
bool fits_return_addresses(const ElfFile& binary, uint64_t bias,
                           const std::set<uint64_t>& addresses) {
  const auto* instructions = processor::instruction_set(binary.header().e_machine);
  if (instructions == nullptr) return true;
  const auto strays = std::ranges::count_if(addresses, [&](uint64_t address) {
    return !instructions->ends_with_call(binary.word_at(address - bias - sizeof address)) &&
           !instructions->starts_with_signal_return(binary.word_at(address - bias));
  });
  return static_cast<size_t>(strays) * 3 <= addresses.size();
}

}  // namespace

ElfFile open_mapped_binary(const std::string& path, const MappedCode& mapping,
                           const std::string& profile_path,
                           const std::set<uint64_t>& return_addresses) {
  ElfFile binary(path);
  if (!mapping.build_id.empty()) {
    if (binary.build_id() == mapping.build_id) return binary;
    fail("{}: not the build that was profiled (its build id differs)", path);
  }
  if (!fits_return_addresses(binary, load_bias(mapping, &binary), return_addresses)) {
    fail("{}: not the build that was profiled (the stacks do not fit its code)", path);
  }
  if (changed_after_profile(path, mapping, profile_path)) {
    fail("{}: rebuilt after the profile was made (if it is the same build, touch {})", path,
         profile_path);
  }
  return binary;
}

uint64_t load_bias(const MappedCode& mapping, const ElfFile* binary) {
  if (binary != nullptr) {
    return mapping.start - binary->address_of_offset(mapping.offset).value_or(mapping.offset);
  }
  const bool is_at_fixed_address = mapping.start <= UINT32_MAX;
  return is_at_fixed_address ? 0 : mapping.start - mapping.offset;
}

}  // namespace tally

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/gmon/gmon_file.h"
#include "symbols/function_map.h"

namespace tally {

struct GmonSamples {
  uint64_t function = 0;  // the address of its entry
  uint64_t address = 0;
  double samples = 0;  // a bin that covers several functions is shared among them
};

struct GmonCalls {
  uint64_t caller = 0;
  uint64_t site = 0;
  uint64_t callee = 0;
  uint64_t calls = 0;
};

// Puts the addresses of a gmon.out in the functions of its program.
class GmonProgram {
public:
  // With no path, each address stands for itself.
  explicit GmonProgram(const std::string& path);

  // Throws, naming `name`, if the data is not of this program.
  void check(std::string_view name, const GmonData& data) const;

  std::vector<GmonSamples> samples(const GmonData& data) const;
  std::vector<GmonCalls> calls(const GmonData& data) const;

  const std::optional<ElfFile>& binary() const { return binary_; }
  const FunctionMap& functions() const { return functions_; }

private:
  uint64_t function_at(uint64_t address) const;
  uint64_t call_site(uint64_t from, uint64_t callee) const;
  void share_bin(AddressRange bin, uint64_t samples, std::vector<GmonSamples>& shares) const;

  std::optional<ElfFile> binary_;
  std::optional<ElfFile> debug_file_;
  FunctionMap functions_;
};

}  // namespace tally

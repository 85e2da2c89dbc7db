#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/branches.h"
#include "profile/profile.h"
#include "symbols/elf_file.h"

namespace tally {

struct ListedInstruction {
  struct Call {
    FunctionId callee;
    uint64_t calls = 0;
  };

  uint64_t address = 0;
  uint32_t size = 0;  // 0 if its bytes are not at hand
  std::string text;
  LocationId location;  // none if nothing was recorded here
  std::vector<uint64_t> self;
  std::vector<uint64_t> inclusive;
  std::vector<Call> calls;
  uint64_t target = 0;             // of a direct jump or call
  const Branch* branch = nullptr;  // lives as long as the Disassembler
};

// Lists functions with their costs. The bytes are those in the profile and, for the code that it
// lacks, those of the binary if that still has the same build id.
class Disassembler {
public:
  explicit Disassembler(const Profile& profile, bool att_syntax = false);

  // Empty if the profile has no addresses for it.
  std::vector<ListedInstruction> list(FunctionId function);

private:
  struct Code {
    processor::Machine machine{};
    std::string_view bytes;
  };

  Code code_at(ModuleId module, uint64_t address);
  ListedInstruction decode(ModuleId module, uint64_t address);
  std::vector<ListedInstruction> decode_function(FunctionId function);

  const Profile& profile_;
  bool att_syntax_;
  CostTable<Arc> arcs_;
  std::vector<Branch> branches_;
  // For each function, its rows of the self costs and of `arcs_`.
  std::vector<std::vector<uint32_t>> self_rows_;
  std::vector<std::vector<uint32_t>> arc_rows_;
  std::map<ModuleId, std::optional<ElfFile>> binaries_;
};

}  // namespace tally

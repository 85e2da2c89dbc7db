#pragma once

#include <map>
#include <optional>
#include <set>

#include "collect/sample/locks/futex_table.h"
#include "symbols/dwarf/locals.h"
#include "symbols/module_files.h"

namespace tally {

// Names locks by the variables that they lie in: by DWARF down to the member, or else by symbol.
class LockVariables {
public:
  LockVariables(ProfileBuilder& builder, const std::map<ModuleId, ElfFile>& held_files)
      : builder_(builder), held_files_(held_files) {}

  // These return whether they found a name.
  bool name_global(Lock& lock);
  // Only if the lock was the same variable in each of the frames.
  bool name_local(Lock& lock, const std::set<FrameSlot>& frames);

private:
  struct Binary {
    std::vector<ElfSymbol> variables;
    std::optional<ModuleFiles> files;
    std::optional<dwarf::Types> types;
    std::optional<dwarf::Locals> locals;
  };
  Binary& binary(ModuleId module);
  std::optional<Lock> local_at(LockKind kind, const FrameSlot& slot);
  void declare(Lock& lock, const dwarf::Types::Variable& variable);

  ProfileBuilder& builder_;
  const std::map<ModuleId, ElfFile>& held_files_;
  std::map<ModuleId, Binary> binaries_;
};

}  // namespace tally

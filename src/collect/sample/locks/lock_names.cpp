#include "collect/sample/locks/lock_names.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "collect/sample/locks/lock_kinds.h"
#include "collect/sample/locks/lock_variables.h"

namespace tally {
namespace {

class LockNamer {
public:
  LockNamer(Profile& profile, const std::vector<Futex>& futexes,
            const std::map<ModuleId, ElfFile>& held_files)
      : profile_(profile),
        futexes_(futexes),
        old_waits_(std::exchange(profile.lock_waits, {})),
        old_costs_(std::exchange(profile.stack_costs, {})),
        variables_(builder_, held_files) {
    profile.locks = {};
  }

  void name() {
    std::vector<std::optional<KnownLock>> locks;
    for (const StackCost& key : old_costs_.keys()) {
      locks.push_back(key.wait ? recognise_lock(profile_, key.stack, futex_of(key)) : std::nullopt);
      if (locks.back()) gather_frames(*locks.back(), futex_of(key));
    }
    std::vector<uint32_t> new_rows(old_costs_.size());
    for (size_t row = 0; row < old_costs_.size(); ++row) {
      // Its samples have all been moved to rows that have a holder.
      if (std::ranges::max(old_costs_.values(row)) == 0) continue;
      StackCost key = old_costs_.key(row);
      key.wait = locks[row] ? wait_for(*locks[row], key) : LockWaitId{};
      new_rows[row] = builder_.add(key, old_costs_.values(row));
    }
    for (TimedSample& sample : profile_.samples)
      sample.stack_cost_row = new_rows[sample.stack_cost_row];
  }

private:
  const Futex& futex_of(const StackCost& key) const {
    return futexes_[old_waits_[key.wait].lock.index];
  }

  // The futexes of one lock must come to one name.
  void gather_frames(const KnownLock& lock, const Futex& futex) {
    const auto inside = static_cast<int64_t>(futex.wait.address - lock.address);
    for (const FrameSlot& slot : futex.frames)
      frames_[lock.address].insert(
          {slot.location, slot.from_end - inside, slot.from_bottom - inside});
  }

  LockWaitId wait_for(const KnownLock& lock, const StackCost& key) {
    const Futex& futex = futex_of(key);
    LockId& id = ids_[{lock.kind, futex.module, lock.address}];
    if (!id) id = builder_.lock(describe(lock, futex));
    if (!lock.names_owner) return builder_.lock_wait({id});
    return builder_.lock_wait({id, old_waits_[key.wait].state, old_waits_[key.wait].holder});
  }

  Lock describe(const KnownLock& known, const Futex& futex) {
    if (known.address == 0) return {known.kind, "[conditions of musl]"};
    Lock lock{known.kind, {}, futex.module, known.address - futex.bias};
    if (futex.module) {
      if (variables_.name_global(lock)) return lock;
      lock.name =
          fmt::format("{}+{:#x}", base_name(profile_.modules[lock.module].path), lock.address);
      return lock;
    }
    const std::set<FrameSlot>& frames = frames_[known.address];
    if (!variables_.name_local(lock, frames))
      lock.name = fmt::format("[{} {:#x}]", area_of(futex, frames), lock.address);
    return lock;
  }

  std::string area_of(const Futex& futex, const std::set<FrameSlot>& frames) const {
    std::set<FunctionId> functions;
    for (const FrameSlot& slot : frames)
      functions.insert(profile_.locations[slot.location].function);
    if (functions.size() == 1) return "stack of " + profile_.functions[*functions.begin()].name;
    return functions.empty() ? futex.area : "stack";
  }

  Profile& profile_;
  const std::vector<Futex>& futexes_;
  const Table<LockWait> old_waits_;
  const CostTable<StackCost> old_costs_;
  ProfileBuilder builder_{profile_};
  LockVariables variables_;
  std::map<uint64_t, std::set<FrameSlot>> frames_;
  std::map<std::tuple<LockKind, ModuleId, uint64_t>, LockId> ids_;
};

}  // namespace

void name_locks(Profile& profile, const std::vector<Futex>& futexes,
                const std::map<ModuleId, ElfFile>& held_files) {
  if (!futexes.empty()) LockNamer(profile, futexes, held_files).name();
}

}  // namespace tally

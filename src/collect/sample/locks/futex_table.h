#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "collect/sample/locks/futex.h"
#include "collect/sample/process_table.h"
#include "profile/profile_builder.h"

namespace tally {

// A place in the frame of a call.
struct FrameSlot {
  LocationId location;      // where the function was
  int64_t from_end = 0;     // from its caller's stack pointer
  int64_t from_bottom = 0;  // from its own
  auto operator<=>(const FrameSlot&) const = default;
};

// A word that threads slept on in one way. Whether it is part of a lock shows only once their
// stacks have names; see lock_names.h.
struct Futex {
  FutexWait wait;
  ModuleId module;  // if it is in a binary's data
  uint64_t bias = 0;
  std::string area;            // otherwise: "heap", "stack", "memory" or a mapped file
  std::set<FrameSlot> frames;  // that it was seen to lie in
  bool had_owner = false;      // it named a thread of its process, as glibc's mutexes do
};

// While a profile is being recorded, each of its locks stands for the futex of the same number.
class FutexTable {
public:
  FutexTable(ProfileBuilder& builder, ProcessTable& processes)
      : builder_(builder), processes_(processes) {}

  LockId add(Task task, FutexWait wait);
  Futex& operator[](LockId id) { return futexes_[id.index]; }
  const std::vector<Futex>& all() const { return futexes_; }
  // Those with a futex in their data, whether or not their code was sampled.
  const std::map<const CodeFile*, ModuleId>& modules() const { return modules_; }

private:
  std::string area_of(Task task, uint64_t address);

  ProfileBuilder& builder_;
  ProcessTable& processes_;
  std::vector<Futex> futexes_;
  std::map<std::tuple<pid_t, const CodeFile*, uint64_t, FutexWait::Call, uint32_t>, LockId> ids_;
  std::map<const CodeFile*, ModuleId> modules_;
  pid_t mapped_process_ = 0;
  uint64_t mapped_at_ = 0;
  std::vector<MappedCode> memory_map_;
};

}  // namespace tally

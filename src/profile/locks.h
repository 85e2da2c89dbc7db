#pragma once

// The part of a profile that says which locks threads slept on.

#include <cstdint>
#include <string>

#include "profile/code.h"

namespace tally {

using LockId = Id<struct Lock>;
using LockWaitId = Id<struct LockWait>;

enum class LockKind : uint8_t { mutex, read_write_lock, condition };

// Locks that were at one address, at different times or in different processes, are one.
struct Lock {
  LockKind kind = LockKind::mutex;
  std::string name;      // its variable, or else in brackets where it lies
  ModuleId module;       // of a global or static variable
  uint64_t address = 0;  // at link time if it has a module; 0 if unknown
  FileId file;           // of its variable's declaration
  uint32_t line = 0;
  bool operator==(const Lock&) const = default;
};

enum class HolderState : uint8_t {
  unrecorded,  // this kind of lock does not say who holds it
  unseen,      // no sample was certain to lie within the hold
  nobody,      // it was free, and on its way to a waiter
  running,
  asleep,
  brief,  // the hold was too short to sample, so the stack is that of its lock or unlock call
  woken,  // it slept there, or a tracer stopped it, and it now waits for a CPU
};

// What the samples in a row of `stack_costs` waited for.
struct LockWait {
  LockId lock;
  HolderState state = HolderState::unrecorded;
  Id<struct StackNode> holder;  // none unless it was seen
  bool operator==(const LockWait&) const = default;
};

}  // namespace tally

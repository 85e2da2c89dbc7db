#include "collect/sample/live_unwinder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.h"
#include "collect/clock.h"
#include "collect/sample/stack_memory.h"

namespace tally {
namespace {

// A library may have been unloaded, and another loaded in its place.
bool is_still_mapped(pid_t thread, const AddressSpace::Mapping& mapping) {
  if (mapping.file == nullptr || !mapping.file->is_held()) return true;
  const auto link = fmt::format("/proc/{}/map_files/{:x}-{:x}", thread, mapping.start, mapping.end);
  std::array<char, PATH_MAX> path;
  const ssize_t size = readlink(link.c_str(), path.data(), path.size());
  return size > 0 &&
         without_deleted_mark({path.data(), static_cast<size_t>(size)}) == mapping.file->path();
}

}  // namespace

UserStack LiveUnwinder::unwind(Task task, const unwind::Registers& registers) {
  LiveStack memory(task.thread);
  UserStack stack = unwind_user_stack(processes_.space_of(task.process), registers, memory);
  if (!is_outdated(task, stack)) return stack;
  processes_.read_mappings(task.process);
  stack = unwind_user_stack(processes_.space_of(task.process), registers, memory);
  if (stack.met_unknown_code) read_in_vain_at_[task.process] = monotonic_time();
  return stack;
}

bool LiveUnwinder::is_outdated(Task task, const UserStack& stack) {
  // Code without CFI meets stray words in every sample, which must not cost a reading each time.
  constexpr uint64_t patience = 5'000'000;
  if (stack.frames.front().mapping.file == nullptr) return true;
  if (stack.met_unknown_code && monotonic_time() - read_in_vain_at_[task.process] > patience)
    return true;
  std::vector<uint64_t> checked;
  return !std::ranges::all_of(stack.frames, [&](const UserStack::Frame& frame) {
    if (std::ranges::count(checked, frame.mapping.start) > 0) return true;
    checked.push_back(frame.mapping.start);
    return is_still_mapped(task.thread, frame.mapping);
  });
}

}  // namespace tally

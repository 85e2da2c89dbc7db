#include "collect/sample/locks/futex_table.h"

#include <linux/futex.h>

#include <algorithm>

#include "base/text.h"
#include "collect/clock.h"
#include "collect/perf/proc_files.h"

namespace tally {

LockId FutexTable::add(Task task, FutexWait wait) {
  // A larger value is a count or a thread's id, and would only make more rows.
  constexpr uint32_t least_count = 4;
  wait.value =
      (wait.value & FUTEX_WAITERS) != 0 ? FUTEX_WAITERS : std::min(wait.value, least_count);
  const AddressSpace::Mapping* code = processes_.space_of(task.process).find_below(wait.address);
  const CodeFile* file =
      code != nullptr && code->file->is_loaded(wait.address - code->bias) ? code->file : nullptr;
  LockId& id = ids_[{task.process, file, wait.address, wait.call, wait.value}];
  if (id) return id;
  Futex& futex = futexes_.emplace_back(Futex{wait});
  if (file != nullptr) {
    futex.module = modules_[file] = builder_.module(file->path(), file->build_id());
    futex.bias = code->bias;
  } else {
    futex.area = area_of(task, wait.address);
  }
  return id = builder_.profile().locks.add({});
}

std::string FutexTable::area_of(Task task, uint64_t address) {
  constexpr uint64_t shelf_life = 100'000'000;
  const auto find = [&] {
    return std::ranges::find_if(memory_map_, [&](const MappedCode& mapping) {
      return mapping.start <= address && address < mapping.end;
    });
  };
  if (mapped_process_ != task.process || monotonic_time() - mapped_at_ > shelf_life ||
      find() == memory_map_.end()) {
    memory_map_ = memory_map_of(task.thread);
    mapped_process_ = task.process;
    mapped_at_ = monotonic_time();
  }
  const auto mapping = find();
  const std::string path = mapping != memory_map_.end() ? mapping->path : "";
  if (path == "[heap]") return "heap";
  if (path == "[stack]") return "stack";
  // The kernel shows shared memory that has no file as /dev/zero.
  return path.starts_with('/') && path != "/dev/zero" ? std::string(base_name(path)) : "memory";
}

}  // namespace tally

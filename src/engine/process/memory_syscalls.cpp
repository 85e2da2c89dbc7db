#include "engine/process/memory_syscalls.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "engine/code/code_map.h"
#include "engine/data/objects.h"
#include "engine/process/loader.h"
#include "engine/process/memory_locks.h"
#include "engine/sim/cache_model.h"
#include "engine/translate/awaited_code.h"
#include "engine/translate/code_cache.h"

namespace tally::engine {
namespace {

uint64_t end_of(uint64_t start, uint64_t size) { return start + align_up(size, page_size); }

// The translator has to read what the program executes.
int make_code_readable(uint64_t& protection) {
  if ((protection & PROT_EXEC) != 0) protection |= PROT_READ;
  return static_cast<int>(protection);
}

int64_t map(SyscallArguments& arguments) {
  const int protection = make_code_readable(arguments[2]);
  const uint64_t flags = arguments[3];
  const bool is_shared = (flags & MAP_SHARED) != 0;
  const EngineLock lock;
  const int64_t start = arguments.call(SYS_mmap);
  if (start == -ENOMEM && addresses_are_scarce) report(recording::short_of_addresses);
  if (is_error(start)) return start;
  const uint64_t end = end_of(start, arguments[1]);
  remove_code(start, end, drop_code);
  if (!lock_new_memory(start, end)) {
    system_call(SYS_munmap, start, arguments[1]);
    return -EAGAIN;
  }
  if ((protection & PROT_EXEC) != 0 && (flags & MAP_ANONYMOUS) == 0) {
    add_file_code(start, end, protection, is_shared, static_cast<int>(arguments[4]), arguments[5]);
  } else {
    add_code(start, end, protection, is_shared);
  }
  check_awaited_code();
  note_mapping(current_thread(), start, end, protection, flags, static_cast<int>(arguments[4]));
  return start;
}

int64_t protect(int64_t number, SyscallArguments& arguments) {
  const int protection = make_code_readable(arguments[2]);
  const EngineLock lock;
  const int64_t result = arguments.call(number);
  const uint64_t start = (protection & PROT_GROWSDOWN) != 0 ? lowest_stack_address() : arguments[0];
  if (result == 0) protect_code(start, end_of(arguments[0], arguments[1]), protection, drop_code);
  check_awaited_code();
  return result;
}

int64_t unmap(SyscallArguments& arguments) {
  const EngineLock lock;
  const int64_t result = arguments.call(SYS_munmap);
  if (result != 0) return result;
  remove_code(arguments[0], end_of(arguments[0], arguments[1]), drop_code);
  note_unmapping(current_thread(), arguments[0], end_of(arguments[0], arguments[1]));
  return result;
}

int64_t remap(SyscallArguments& arguments) {
  const EngineLock lock;
  const int64_t start = arguments.call(SYS_mremap);
  if (is_error(start)) return start;
  move_code(arguments[0], align_up(arguments[1], page_size), start,
            align_up(arguments[2], page_size),
            (arguments[3] & MREMAP_DONTUNMAP) != 0 || arguments[1] == 0, drop_code);
  check_awaited_code();
  simulate_moved_pages(current_thread(), arguments[0], align_up(arguments[1], page_size), start);
  note_remapping(current_thread(), arguments[0], end_of(arguments[0], arguments[1]), start,
                 end_of(start, arguments[2]));
  return start;
}

int64_t attach(SyscallArguments& arguments) {
  const EngineLock lock;
  const int64_t start = arguments.call(SYS_shmat);
  shmid_ds status{};
  if (is_error(start) || system_call(SYS_shmctl, arguments[0], IPC_STAT, &status) != 0)
    return start;
  const uint64_t end = end_of(start, status.shm_segsz);
  remove_code(start, end, drop_code);
  if ((arguments[2] & SHM_EXEC) != 0) add_code(start, end, PROT_EXEC, true);
  check_awaited_code();
  lock_new_memory(start, end);
  return start;
}

int64_t move_locked_break(SyscallArguments& arguments) {
  const EngineLock lock;
  const int64_t old_end = system_call(SYS_brk, 0);
  const int64_t end = arguments.call(SYS_brk);
  const bool fits = lock_new_memory(align_up(old_end, page_size), align_up(end, page_size));
  return fits ? end : system_call(SYS_brk, old_end);
}

}  // namespace

std::optional<int64_t> run_memory_syscall(int64_t number, SyscallArguments& arguments) {
  switch (number) {
    case SYS_mmap:
      return map(arguments);
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      return protect(number, arguments);
    case SYS_munmap:
      return unmap(arguments);
    case SYS_mremap:
      return remap(arguments);
    case SYS_shmat:
      return attach(arguments);
    case SYS_mlockall:
      return emulate_mlockall(static_cast<uint32_t>(arguments[0]));
    case SYS_munlockall:
      stop_locking_new_memory();
      return std::nullopt;
    case SYS_brk:
      return locks_new_memory() ? std::optional(move_locked_break(arguments)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace tally::engine

#include "collect/shared_memory.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <filesystem>

#include "base/error.h"
#include "collect/perf/proc_files.h"

namespace tally {

Descriptor create_sparse_memory(const char* name, uint64_t size) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file) fail_with_errno("shared memory", "create");
  const rlimit limit = raise_limit(RLIMIT_FSIZE);
  const int result =
      ftruncate(file.get(), static_cast<off_t>(std::min<rlim_t>(limit_on(RLIMIT_FSIZE), size)));
  setrlimit(RLIMIT_FSIZE, &limit);
  if (result != 0) fail_with_errno("shared memory", "create");
  return file;
}

uint64_t size_of_memory(const Descriptor& file) { return lseek(file.get(), 0, SEEK_END); }

Mapped<void> map_memory(const Descriptor& file, uint64_t offset, size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                      static_cast<off_t>(offset));
  if (memory == MAP_FAILED) fail_with_errno("shared memory", "map");
  return {memory, [size](void* start) { munmap(start, size); }};
}

void free_memory(const Descriptor& file, uint64_t offset, uint64_t size) {
  fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

Descriptor open_memory_of_ancestor(pid_t process, std::string_view name) {
  const std::string wanted = fmt::format("/memfd:{} ", name);
  for (; process > 0; process = status_of(process).value_or(ProcessStatus{}).parent) {
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process), ignored)) {
      if (std::filesystem::read_symlink(entry, ignored).string().starts_with(wanted))
        return Descriptor(open(entry.path().c_str(), O_RDWR | O_CLOEXEC));
    }
  }
  return Descriptor();
}

void futex_wait(const void* word, uint32_t expected, int milliseconds) {
  const timespec patience{.tv_sec = milliseconds / 1000,
                          .tv_nsec = milliseconds % 1000 * 1'000'000L};
  syscall(SYS_futex, word, FUTEX_WAIT, expected, &patience);
}

void futex_wake(const void* word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX); }

rlimit raise_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
  const rlimit hard{limit.rlim_max, limit.rlim_max};
  if (setrlimit(resource, &none) != 0) setrlimit(resource, &hard);
  return limit;
}

rlim_t limit_on(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace tally

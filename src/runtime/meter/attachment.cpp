#include "runtime/meter/attachment.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/meter/system.h"

namespace tally::meter {
namespace {

class ProcPath {
public:
  explicit ProcPath(long pid) { add("/proc/").add(pid); }

  ProcPath& add(const char* text) {
    while (*text != '\0') text_[size_++] = *text++;
    return *this;
  }
  ProcPath& add(long number) {
    long scale = 1;
    while (scale * 10 <= number) scale *= 10;
    for (; scale > 0; scale /= 10) text_[size_++] = static_cast<char>('0' + number / scale % 10);
    return *this;
  }
  const char* text() {
    text_[size_] = '\0';
    return text_;
  }

private:
  char text_[48];
  size_t size_ = 0;
};

long read_start_of(const char* path, char* buffer, size_t size) {
  const long file = system_call(SYS_open, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const long got = system_call(SYS_read, file, buffer, size);
  system_call(SYS_close, file);
  return got < 0 ? 0 : got;
}

// The line starts "PID (NAME) S PARENT ", and the name may hold anything.
long parent_of(long pid) {
  char line[96] = {};
  long place = read_start_of(ProcPath(pid).add("/stat").text(), line, sizeof line - 5);
  while (place > 0 && line[place] != ')') --place;
  long parent = 0;
  for (place += 4; line[place] >= '0' && line[place] <= '9'; ++place) {
    parent = parent * 10 + line[place] - '0';
  }
  return parent;
}

bool links_to_meter_memory(const char* path) {
  constexpr size_t prefix = sizeof "/memfd:" - 1;
  char target[prefix + sizeof memory_name] = {};
  system_call(SYS_readlink, path, target, sizeof target);
  for (size_t index = 0; memory_name[index] != '\0'; ++index) {
    if (target[prefix + index] != memory_name[index]) return false;
  }
  return target[sizeof target - 1] == ' ';  // of " (deleted)"
}

Memory map_meter_memory(const char* path) {
  // Away from the libraries, whose probes need free addresses nearby.
  constexpr uint64_t preferred_address = 0x3000'0000'0000;
  const long file = system_call(SYS_open, path, O_RDWR | O_CLOEXEC);
  if (file < 0) return {};
  struct stat status {};
  long address = -1;
  if (system_call(SYS_fstat, file, &status) == 0 && status.st_uid == system_call(SYS_geteuid)) {
    address = system_call(SYS_mmap, preferred_address, status.st_size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_NORESERVE, file, 0);
  }
  system_call(SYS_close, file);
  if (address < 0) return {};
  system_call(SYS_madvise, address, status.st_size, MADV_DONTDUMP);
  return Memory(pointer_to<void>(address));
}

Memory find_meter_memory() {
  for (long pid = system_call(SYS_getppid); pid > 0; pid = parent_of(pid)) {
    for (long number = first_descriptor; number < first_descriptor + descriptor_count; ++number) {
      ProcPath path(pid);
      path.add("/fd/").add(number);
      if (links_to_meter_memory(path.text())) return map_meter_memory(path.text());
    }
  }
  return {};
}

}  // namespace

constinit Attachment attachment;

bool attach() {
  // A program with raised privileges takes no orders from whoever started it.
  if (system_call(SYS_getuid) != system_call(SYS_geteuid) ||
      system_call(SYS_getgid) != system_call(SYS_getegid)) {
    return false;
  }
  const Memory memory = find_meter_memory();
  if (!memory) return false;
  const long page = system_call(SYS_mmap, 0, page_size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page < 0 || system_call(SYS_madvise, page, page_size, MADV_WIPEONFORK) != 0) return false;
  attachment = {memory, pointer_to<ProcessState>(page),
                reading_size(memory.header().counter_count)};
  return true;
}

Process* current_process() {
  Process* known = __atomic_load_n(&attachment.process->record, __ATOMIC_ACQUIRE);
  if (known != nullptr) return known;
  auto* made = attachment.memory.claim<Process>();
  if (made == nullptr) return nullptr;
  made->pid = system_call(SYS_getpid);
  made->parent_pid = system_call(SYS_getppid);
  made->start_ticks = read_ticks();
  made->command_size = read_start_of("/proc/self/cmdline", made->command, sizeof made->command);
  const bool is_first = __atomic_compare_exchange_n(&attachment.process->record, &known, made,
                                                    false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return is_first ? made : known;
}

}  // namespace tally::meter

#include "runtime/meter/attachment.h"

#include "freestanding/file.h"

namespace tally::meter {
namespace {

// The line starts "PID (NAME) S PARENT ", and the name may hold anything.
uint64_t parent_of(uint64_t pid) {
  char line[96] = {};
  const size_t size =
      OpenFile((Text() << "/proc/" << pid << "/stat").c_str()).read(line, sizeof line - 5);
  const char* parent = line + (std::string_view(line, size).rfind(')') + 4);
  return take_number(parent);
}

bool links_to_meter_memory(const char* path) {
  char target[64] = {};
  system_call(SYS_readlinkat, AT_FDCWD, path, target, sizeof target - 1);
  return same_text(target, (Text() << "/memfd:" << memory_name << " (deleted)").view());
}

Memory map_meter_memory(const char* path) {
  // Away from the libraries, whose probes need free addresses nearby.
  constexpr uint64_t preferred_address = 0x3000'0000'0000;
  const OpenFile file(path, O_RDWR);
  struct stat status {};
  long address = -1;
  if (system_call(SYS_fstat, file.get(), &status) == 0 &&
      status.st_uid == system_call(SYS_geteuid)) {
    address = system_call(SYS_mmap, preferred_address, status.st_size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  }
  if (address < 0) return {};
  system_call(SYS_madvise, address, status.st_size, MADV_DONTDUMP);
  return Memory(pointer<void>(address));
}

Memory find_meter_memory() {
  for (uint64_t pid = system_call(SYS_getppid); pid > 0; pid = parent_of(pid)) {
    for (long number = first_descriptor; number < first_descriptor + descriptor_count; ++number) {
      Text path;
      path << "/proc/" << pid << "/fd/" << number;
      if (links_to_meter_memory(path.c_str())) return map_meter_memory(path.c_str());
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
  auto* const page = map_pages<ProcessState>(1);
  if (page == nullptr || system_call(SYS_madvise, page, page_size, MADV_WIPEONFORK) != 0)
    return false;
  attachment = {memory, page, reading_size(memory.header().counter_count)};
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
  made->command_size = OpenFile("/proc/self/cmdline").read(made->command, sizeof made->command);
  const bool is_first = __atomic_compare_exchange_n(&attachment.process->record, &known, made,
                                                    false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return is_first ? made : known;
}

}  // namespace tally::meter

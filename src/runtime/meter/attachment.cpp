#include "runtime/meter/attachment.h"

#include "freestanding/file.h"

namespace tally::meter {
namespace {

constexpr size_t mapping_step = 64 << 10;

// The line starts "PID (NAME) S PARENT ", and the name may hold anything.
uint64_t parent_of(std::string_view process) {
  char line[96] = {};
  const size_t size =
      OpenFile((Text() << "/proc/" << process << "/stat").c_str()).read(line, sizeof line - 5);
  const char* parent = line + (std::string_view(line, size).rfind(')') + 4);
  return take_number(parent);
}

// Without tally this is all that the library does, so it makes only such system calls as the
// loader has made already: a seccomp filter that the program has inherited allows those.
bool find_descriptor(Text& path) {
  Text position;
  position << "pos:\t" << descriptor_position << "\n";
  for (uint64_t pid = parent_of("self"); pid > 0; pid = parent_of((Text() << pid).view())) {
    for (int number = first_descriptor; number < first_descriptor + descriptor_count; ++number) {
      char start[32] = {};
      const OpenFile facts((path.clear() << "/proc/" << pid << "/fdinfo/" << number).c_str());
      if (!facts || facts.read(start, sizeof start - 1) == 0 ||
          after_prefix(start, position.view()) == nullptr)
        continue;
      path.clear() << "/proc/" << pid << "/fd/" << number;
      return true;
    }
  }
  return false;
}

bool links_to_meter_memory(const char* path) {
  char target[64] = {};
  system_call(SYS_readlinkat, AT_FDCWD, path, target, sizeof target - 1);
  return same_text(target, (Text() << "/memfd:" << memory_name << " (deleted)").view());
}

// A program with raised privileges takes no orders from whoever started it.
bool is_trusted(const OpenFile& file) {
  struct stat status {};
  const int64_t user = system_call(SYS_geteuid);
  return system_call(SYS_fstat, file.get(), &status) == 0 && status.st_uid == user &&
         system_call(SYS_getuid) == user && system_call(SYS_getgid) == system_call(SYS_getegid);
}

// Where it has room to grow. A process has one mapping for each of tally's libraries in it.
Memory map_start_of(const OpenFile& file) {
  const uint64_t spacing = uint64_t{32} << 30 >> processor::missing_address_bits();
  const uint64_t first = quiet_addresses >> processor::missing_address_bits();
  for (uint64_t place = first;; place += spacing) {
    const int64_t address = system_call(SYS_mmap, place, mapping_step, PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_NORESERVE, file.get(), 0);
    if (is_error(address)) return {};
    if (static_cast<uint64_t>(address) == place || place == first + 15 * spacing) {
      system_call(SYS_madvise, address, mapping_step, MADV_DONTDUMP);
      return Memory(pointer<void>(address));
    }
    system_call(SYS_munmap, address, mapping_step);
  }
}

bool grow_mapping(size_t size) {
  const size_t old_size = attachment.mapped_size;
  if (size <= old_size) return true;
  Header& header = attachment.memory.header();
  system_call(SYS_munlock, &header,
              old_size);  // after mlockall, it could not grow beyond RLIMIT_MEMLOCK
  if (is_error(system_call(SYS_mremap, &header, old_size, size, 0))) {
    header.lacks_addresses = true;
    return false;
  }
  __atomic_store_n(&attachment.mapped_size, size, __ATOMIC_RELEASE);
  return true;
}

}  // namespace

constinit Attachment attachment;

bool attach() {
  Text path;
  if (!find_descriptor(path) || !links_to_meter_memory(path.c_str())) return false;
  const OpenFile file(path.c_str(), O_RDWR);
  const Memory memory = is_trusted(file) ? map_start_of(file) : Memory();
  auto* const page = memory ? map_pages<ProcessState>(1) : nullptr;
  if (page == nullptr || system_call(SYS_madvise, page, page_size, MADV_WIPEONFORK) != 0)
    return false;
  attachment = {memory, page, memory.header().reading_size(), mapping_step};
  return true;
}

bool map_up_to(size_t size) {
  if (size <= __atomic_load_n(&attachment.mapped_size, __ATOMIC_ACQUIRE)) return true;
  const SignalsHeld held;
  while (__atomic_exchange_n(&attachment.process->is_mapping, true, __ATOMIC_ACQUIRE))
    sleep_for_a_moment();
  const bool is_mapped = grow_mapping(align_up(size, mapping_step));
  __atomic_store_n(&attachment.process->is_mapping, false, __ATOMIC_RELEASE);
  return is_mapped;
}

Process* current_process() {
  Process* known = __atomic_load_n(&attachment.process->record, __ATOMIC_ACQUIRE);
  if (known != nullptr) return known;
  auto* made = claim<Process>();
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

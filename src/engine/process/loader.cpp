#include "engine/process/loader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "engine/code/code_map.h"
#include "engine/data/objects.h"
#include "engine/process/own_executable.h"
#include "engine/support/elf_image.h"
#include "engine/translate/code_store.h"

namespace tally::engine {
namespace {

char exec_path[recording::longest_path];
uint64_t stack_end;

// Keeps the order that the kernel would give, since the C library's start-up depends on it: the
// program below its libraries, and the loader, or a program that has none, where the engine is.
uint64_t preferred_address(const ElfImage& image) {
  constexpr uint64_t room_for_libraries = 256 << 20;
  constexpr uint64_t room_below_stack = 32 << 20;
  const uint64_t size = image.size();
  if (image.find_segment(PT_INTERP) != nullptr)
    return address_of(store.base) - room_for_libraries - size;
  return size <= room_below_stack ? align_up(address_of(engine_end), page_size) : 0;
}

ElfImage load_image(int file, const char* path) {
  ElfImage image;
  if (file < 0 || !image.read(file)) die("cannot read ", path);
  if (!image.map(file, preferred_address(image))) die("cannot load ", path);
  for (const Elf64_Phdr& segment : image.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const uint64_t start = align_down(image.bias + segment.p_vaddr, page_size);
    const uint64_t end = align_up(image.bias + segment.p_vaddr + segment.p_memsz, page_size);
    remove_code(start, end, [](uint64_t, uint64_t) {});
    add_file_code(start, end, protection_of(segment), false, file,
                  align_down(segment.p_offset, page_size));
  }
  return image;
}

void add_vdso(uint64_t start) {
  if (start == 0) return;
  const auto& header = *pointer<Elf64_Ehdr>(start);
  const auto& segment = *pointer<Elf64_Phdr>(start + header.e_phoff);
  add_file_code(start, align_up(start + segment.p_memsz, page_size), PROT_EXEC, false, -1, 0,
                "[vdso]");
}

uint64_t address_of_headers(const ElfImage& image) {
  for (const Elf64_Phdr& segment : image.segments()) {
    const uint64_t offset = image.header.e_phoff - segment.p_offset;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
      return image.bias + segment.p_vaddr + offset;
  }
  return 0;
}

void allow_code_on_stack() {
  constexpr int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
  system_call(SYS_mprotect, stack_end - page_size, page_size, protection | PROT_GROWSDOWN);
  add_code(lowest_stack_address(), stack_end, protection, false);
}

// For /proc/self/auxv and stat, and to put the heap after a fixed-address program. Kernels without
// checkpoint support refuse, which changes only those.
void describe_to_kernel(const ElfImage& program, const InitialStack& stack) {
  const uint64_t heap =
      program.header.e_type == ET_EXEC ? program.highest_address() : system_call(SYS_brk, 0);
  prctl_mm_map layout{.start_code = UINT64_MAX,
                      .start_brk = heap,
                      .brk = heap,
                      .start_stack = address_of(stack.pointer),
                      .exe_fd = UINT32_MAX};
  for (const Elf64_Phdr& segment : program.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    layout.start_data = program.bias + segment.p_vaddr;
    layout.end_data = layout.start_data + segment.p_filesz;
    if ((segment.p_flags & PF_X) == 0) continue;
    layout.start_code = std::min(layout.start_code, layout.start_data);
    layout.end_code = layout.end_data;
  }
  const auto end_of = [](char** words, uint64_t start) {
    for (; *words != nullptr; ++words) start = address_of(*words) + std::strlen(*words) + 1;
    return start;
  };
  layout.arg_start = address_of(stack.arguments[0]);
  layout.env_start = layout.arg_end = end_of(stack.arguments, layout.arg_start);
  layout.env_end = end_of(stack.environment, layout.env_start);
  layout.auxv = reinterpret_cast<__u64*>(stack.auxiliary);
  while (stack.auxiliary[layout.auxv_size / sizeof(Elf64_auxv_t)].a_type != AT_NULL)
    layout.auxv_size += sizeof(Elf64_auxv_t);
  layout.auxv_size += sizeof(Elf64_auxv_t);
  system_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0);
}

}  // namespace

InitialStack::InitialStack(uint64_t* start)
    : pointer(start),
      arguments(reinterpret_cast<char**>(start + 1)),
      environment(arguments + *start + 1) {
  char** end = environment;
  while (*end != nullptr) ++end;
  auxiliary = reinterpret_cast<Elf64_auxv_t*>(end + 1);
}

Elf64_auxv_t* InitialStack::find(uint64_t type) const {
  for (Elf64_auxv_t* entry = auxiliary; entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == type) return entry;
  }
  return nullptr;
}

uint64_t InitialStack::value(uint64_t type) const {
  const Elf64_auxv_t* entry = find(type);
  return entry != nullptr ? entry->a_un.a_val : 0;
}

void InitialStack::set(uint64_t type, uint64_t value) const {
  if (Elf64_auxv_t* entry = find(type)) entry->a_un.a_val = value;
}

void InitialStack::hide(uint64_t type) const {
  if (Elf64_auxv_t* entry = find(type)) *entry = {AT_IGNORE, {0}};
}

uint64_t lowest_stack_address() {
  constexpr uint64_t largest_code_stack = 128 << 20;
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_STACK, &limit);
  return stack_end - align_up(std::min(limit.rlim_cur, largest_code_stack), page_size);
}

void load_program(Thread& thread, int file, const char* path, const InitialStack& stack) {
  stack_end = align_up(stack.value(AT_EXECFN), page_size);
  copy_text(exec_path, sizeof exec_path, path);
  set_own_executable(file);
  system_call(SYS_prctl, PR_SET_NAME, last_name(path));
  record_name(thread);

  const ElfImage program = load_image(file, path);
  thread.pc = program.bias + program.header.e_entry;
  note_image(thread, thread.pc);
  stack.set(AT_ENTRY, thread.pc);
  stack.set(AT_PHDR, address_of_headers(program));
  stack.set(AT_PHNUM, program.header.e_phnum);
  stack.set(AT_EXECFN, address_of(exec_path));
  if (char loader_path[recording::longest_path]; program.read_loader_path(file, loader_path)) {
    const ElfImage loader = load_image(OpenFile(loader_path).get(), loader_path);
    thread.pc = loader.bias + loader.header.e_entry;
    note_image(thread, thread.pc);
    stack.set(AT_BASE, loader.bias);
  }
  add_vdso(stack.value(AT_SYSINFO_EHDR));
  // Its clocks loop when the kernel updates the time, and differ from one kernel to the next.
  if (settings.is_repeatable) stack.hide(AT_SYSINFO_EHDR);
  const Elf64_Phdr* stack_segment = program.find_segment(PT_GNU_STACK);
  if (stack_segment != nullptr && (stack_segment->p_flags & PF_X) != 0) allow_code_on_stack();
  describe_to_kernel(program, stack);
  if (settings.charges_data)
    give_to_object(thread, lowest_stack_address(), stack_end, recording::data::stacks);

  constexpr uint64_t initial_flags = 0x202;
  thread.flags = initial_flags;
  thread.registers[x86::rsp] = address_of(stack.pointer);
}

}  // namespace tally::engine

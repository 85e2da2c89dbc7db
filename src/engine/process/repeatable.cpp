#include "engine/process/repeatable.h"

#include <cpuid.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/process/known_features.h"
#include "engine/switch.h"

namespace tally::engine {

using namespace x86;

namespace {

struct CpuidLeaf {
  static constexpr uint32_t any = UINT32_MAX;
  uint32_t leaf, subleaf;
  CpuidAnswer answer;
};

constexpr uint32_t basic_features =
    0x0788'8111;  // FPU, TSC, CX8, CMOV, CLFLUSH, MMX, FXSR, SSE, SSE2

// A Haswell with nothing beyond x86-64-v3 but fast string moves, and tally sim's default caches.
constexpr CpuidLeaf cpuid_leaves[] = {
    {0, CpuidLeaf::any, {0xd, 0x756e'6547, 0x6c65'746e, 0x4965'6e69}},  // "GenuineIntel"
    {1, CpuidLeaf::any, {0x306c3, 0x0001'0800, 0x3cd8'3201, basic_features}},
    {2, CpuidLeaf::any, {0xff01, 0, 0, 0}},  // "see leaf 4"
    {4, 0, {0x121, 0x01c0'003f, 63, 0}},
    {4, 1, {0x122, 0x01c0'003f, 63, 0}},
    {4, 2, {0x143, 0x01c0'003f, 511, 0}},
    {4, 3, {0x163, 0x03c0'003f, 8191, 0}},
    {7, 0, {0, 0x328, 0, 0}},  // BMI1, AVX2, BMI2, ERMS
    {0xb, 0, {0, 1, 0x100, 0}},
    {0xb, 1, {0, 1, 0x201, 0}},
    // The XSAVE area has room for the AVX-512 state that the real processor may write.
    {0xd, 0, {7, 2688, 2688, 0}},
    {0xd, 2, {256, 576, 0, 0}},
    {0x8000'0000, CpuidLeaf::any, {0x8000'0008, 0, 0, 0}},
    {0x8000'0001, CpuidLeaf::any, {0, 0, 0x21, 0x2010'0800}},  // LAHF, LZCNT; SYSCALL, NX, LM
    {0x8000'0002,
     CpuidLeaf::any,
     {0x6c6c'6174, 0x3878'2079, 0x3436'2d36, 0x0033'762d}},  // "tally x86-64-v3"
    {0x8000'0006, CpuidLeaf::any, {0, 0, 0x0100'6040, 0}},
    {0x8000'0008, CpuidLeaf::any, {0x3027, 0, 0, 0}},
};

CpuidAnswer fixed_cpuid(uint32_t leaf, uint32_t subleaf) {
  for (const CpuidLeaf& entry : cpuid_leaves) {
    if (entry.leaf == leaf && (entry.subleaf == CpuidLeaf::any || entry.subleaf == subleaf))
      return entry.answer;
  }
  return {};
}

CpuidAnswer real_cpuid(uint32_t leaf, uint32_t subleaf) {
  CpuidAnswer answer{};
  __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
  return without_unknown_features(leaf, subleaf, answer);
}

struct FixedFile {
  const char* path;
  const char* text;
};

constexpr FixedFile fixed_files[] = {
    {"/sys/devices/system/cpu/online", "0\n"},
    {"/sys/devices/system/cpu/possible", "0\n"},
    {"/sys/devices/system/cpu/present", "0\n"},
    {"/proc/sys/kernel/random/uuid", "6f3c1d52-8a47-4e09-b1d3-5c2e9a7f0b64\n"},
    // Without a clock rate, libraries such as Google Benchmark sleep for a second to measure one.
    {"/proc/cpuinfo",
     "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 60\n"
     "model name\t: tally x86-64-v3\ncpu MHz\t\t: 3000.000\nphysical id\t: 0\nsiblings\t: 1\n"
     "core id\t\t: 0\ncpu cores\t: 1\n"
     "flags\t\t: fpu tsc cx8 cmov clflush mmx fxsr sse sse2 syscall nx lm pni ssse3 fma cx16 "
     "sse4_1 sse4_2 movbe popcnt xsave avx f16c lahf_lm abm bmi1 avx2 bmi2 erms\n\n"},
};

int64_t fill_with_random(Thread& thread, uint64_t address, int64_t size) {
  for (int64_t done = 0; done < size; done += 8) {
    const uint64_t word = next_random(thread);
    if (!copy_checked(pointer(address + done), &word, std::min<int64_t>(8, size - done)))
      return -EFAULT;
  }
  return size;
}

bool is_random_device(uint64_t file) {
  constexpr dev_t random = 0x108;
  constexpr dev_t urandom = 0x109;
  struct stat status {};
  return system_call(SYS_fstat, file, &status) == 0 && S_ISCHR(status.st_mode) &&
         (status.st_rdev == random || status.st_rdev == urandom);
}

int64_t fill_parts_with_random(Thread& thread, uint64_t parts, int64_t size) {
  for (int64_t left = size; left > 0; parts += sizeof(iovec)) {
    const iovec& part = *pointer<iovec>(parts);
    left -= fill_with_random(thread, address_of(part.iov_base),
                             std::min<int64_t>(left, static_cast<int64_t>(part.iov_len)));
  }
  return size;
}

std::optional<int64_t> open_fixed_file(uint64_t path_address, uint64_t flags) {
  char path[64];
  if (!read_program_text(path, sizeof path, path_address)) return std::nullopt;
  for (const FixedFile& fixed : fixed_files) {
    if (!same_text(path, fixed.path)) continue;
    const int64_t file =
        system_call(SYS_memfd_create, "tally", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
    if (file >= 0) system_call(SYS_pwrite64, file, fixed.text, std::strlen(fixed.text), 0);
    return file;
  }
  return std::nullopt;
}

int64_t get_affinity(uint64_t size, uint64_t address) {
  constexpr uint64_t only_first = 1;
  if (size < sizeof only_first || size % sizeof only_first != 0) return -EINVAL;
  return write_program(address, only_first) ? sizeof only_first : -EFAULT;
}

}  // namespace

// SplitMix64.
uint64_t next_random(Thread& thread) {
  uint64_t value = thread.random_state += 0x9e37'79b9'7f4a'7c15;
  value = (value ^ value >> 30) * 0xbf58'476d'1ce4'e5b9;
  value = (value ^ value >> 27) * 0x94d0'49bb'1331'11eb;
  return value ^ value >> 31;
}

void make_start_repeatable(Thread& thread, const InitialStack& stack) {
  fill_with_random(thread, stack.value(AT_RANDOM), 16);
  stack.set(AT_HWCAP, basic_features);
  stack.set(AT_HWCAP2, 0);
}

std::optional<int64_t> run_repeatable_syscall(Thread& thread, int64_t number,
                                              SyscallArguments& arguments) {
  switch (number) {
    case SYS_read:
    case SYS_pread64:
      if (!is_random_device(arguments[0])) return std::nullopt;
      return fill_with_random(thread, arguments[1], arguments.call(number));
    case SYS_readv:
      if (!is_random_device(arguments[0])) return std::nullopt;
      return fill_parts_with_random(thread, arguments[1], arguments.call(number));
    case SYS_getrandom:
      return fill_with_random(thread, arguments[0], arguments.call(number));
    case SYS_open:
      return open_fixed_file(arguments[0], arguments[1]);
    case SYS_openat:
      return open_fixed_file(arguments[1], arguments[2]);
    case SYS_sched_getaffinity:
      return get_affinity(arguments[1], arguments[2]);
    case SYS_getcpu:
      for (const uint64_t address : {arguments[0], arguments[1]}) {
        if (address != 0 && !write_program(address, uint32_t{0})) return -EFAULT;
      }
      return 0;
    default:
      return std::nullopt;
  }
}

void emulate_cpuid(Thread& thread) {
  uint64_t* registers = thread.registers;
  const auto leaf = static_cast<uint32_t>(registers[rax]);
  const auto subleaf = static_cast<uint32_t>(registers[rcx]);
  const CpuidAnswer answer =
      settings.is_repeatable ? fixed_cpuid(leaf, subleaf) : real_cpuid(leaf, subleaf);
  registers[rax] = answer.eax;
  registers[rbx] = answer.ebx;
  registers[rcx] = answer.ecx;
  registers[rdx] = answer.edx;
}

void emulate_xgetbv(Thread& thread) {
  constexpr uint64_t x87_sse_and_avx = 7;
  thread.registers[rax] = x87_sse_and_avx;
  thread.registers[rdx] = 0;
}

}  // namespace tally::engine

#pragma once

// What tally uses and the headers of glibc 2.28 and Linux 4.18 lack. Where it is needed, CMake puts
// this before every source. An older kernel refuses the newer calls, as it does in any build.

#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef SECCOMP_RET_USER_NOTIF
#define SECCOMP_RET_USER_NOTIF 0x7fc00000U
#define SECCOMP_FILTER_FLAG_NEW_LISTENER (1UL << 3)
#endif

// Some versions of <asm/hwcap2.h> use this macro, which only the kernel has.
#define BIT(number) (1UL << (number))

#if !__GLIBC_PREREQ(2, 32)
extern "C" const char* const sys_sigabbrev[NSIG];
inline const char* sigabbrev_np(int number) {
  return number > 0 && number < NSIG ? sys_sigabbrev[number] : nullptr;
}
inline const char* sigdescr_np(int number) { return strsignal(number); }
inline const char* strerrordesc_np(int number) { return strerror(number); }
#endif

#if !__GLIBC_PREREQ(2, 34)
inline int execveat(int folder, const char* path, char* const* arguments, char* const* environment,
                    int flags) {
  return static_cast<int>(syscall(SYS_execveat, folder, path, arguments, environment, flags));
}
#endif

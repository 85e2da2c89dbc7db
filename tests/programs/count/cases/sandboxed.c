// build: gcc -O2 -g
// A seccomp filter's signal names the program's own system call, and exec works under a tiny limit
// on file sizes.
// calls: on_refusal 1
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

KEPT void on_refusal(int number, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  registers[REG_RAX] = info->si_call_addr == (void*)registers[REG_RIP] ? number : 0;
}

int main(void) {
  sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_refusal, .sa_flags = SA_SIGINFO}, NULL);
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0);
  CHECK(syscall(SYS_getpgid, 0) == SIGSYS);
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10}) == 0);
  return execl("/bin/echo", "echo", "done", NULL);
}

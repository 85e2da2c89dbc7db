// deny CALL[,CALL] COMMAND...: runs a command with perf_event_open, ptrace or pidfd_open blocked
// by a seccomp filter, as a container would.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int deny(int call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char** words) {
  if (count < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return 99;
  if (strstr(words[1], "perf_event_open") && deny(SYS_perf_event_open) != 0) return 99;
  if (strstr(words[1], "ptrace") && deny(SYS_ptrace) != 0) return 99;
  if (strstr(words[1], "pidfd_open") && deny(434) != 0) return 99;
  execvp(words[2], words + 2);
  return 99;
}

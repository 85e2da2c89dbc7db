// Sandboxes itself with seccomp in the way that its argument names, and prints what it then finds.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "marked_work.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define ON(call, verdict) UNLESS(SYS_##call, 1), RETURN(verdict)
#define ALLOW(call) ON(call, SECCOMP_RET_ALLOW)
#define BASICS LOAD(nr), ALLOW(write), ALLOW(exit_group)
// All that glibc needs to start and end a thread.
#define THREADS                                                                                   \
  ALLOW(clone3), ALLOW(mmap), ALLOW(mprotect), ALLOW(rt_sigprocmask), ALLOW(rt_sigaction),        \
      ALLOW(rseq), ALLOW(set_robust_list), ALLOW(futex), ALLOW(madvise), ALLOW(exit), ALLOW(brk), \
      ALLOW(getrandom), ALLOW(munmap)
#define INSTALL(flags, ...)                                       \
  ({                                                              \
    struct sock_filter steps[] = {__VA_ARGS__};                   \
    install(flags, (struct sock_fprog){sizeof steps / 8, steps}); \
  })

static long install(int flags, struct sock_fprog filter) {
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  long result = flags == 0 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                           : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
  if (result < 0) _exit(91);
  return result;
}

static int error_of(long result) { return result == -1 ? errno : 0; }
static int error_of_mapping(int protection) {
  return error_of((long)mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
static int error_of_sigaltstack(void) { return error_of(sigaltstack(NULL, NULL)); }

static void allow_list(void) {
  INSTALL(0, BASICS, RETURN(SECCOMP_RET_KILL_PROCESS));
  work();
}

static void killed(void) {
  allow_list();
  say("about to break the rules");
  error_of_sigaltstack();
}

static void strict(void) {
  say("%d", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
  work();
  say("done");
  syscall(SYS_exit, 3);
}

static void errors(void) {
  say("%d", error_of(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL)));
  say("%d", error_of(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8)));
  say("%d", prctl(PR_GET_SECCOMP));
  INSTALL(0, BASICS, ALLOW(prctl), ON(sigaltstack, SECCOMP_RET_ERRNO | 7),
          RETURN(SECCOMP_RET_ERRNO | 5));
  say("%d %d %d", error_of_sigaltstack(), error_of_mapping(PROT_READ), error_of(fork()));
  INSTALL(0, LOAD(nr), ON(sigaltstack, SECCOMP_RET_ERRNO | 9), RETURN(SECCOMP_RET_ALLOW));
  say("%d %d", error_of_sigaltstack(), error_of(execl("/bin/true", "true", NULL)));
  say("%d %d", prctl(PR_GET_SECCOMP), error_of(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)));
  work();
}

// A system call instruction at a known address.
long call_from_here(long number);
extern const char after_call[];
asm("call_from_here: mov %rdi, %rax; xor %edi, %edi; xor %esi, %esi; syscall; after_call: ret");

static void on_trap(int number, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  say("%d %d %d %d %lld %d %d", number, info->si_code, info->si_errno, info->si_syscall,
      registers[REG_RAX], info->si_call_addr == after_call, registers[REG_RIP] == (long)after_call);
  registers[REG_RAX] = 42;
}

static void traps(void) {
  sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
  INSTALL(0, BASICS, ALLOW(rt_sigreturn), RETURN(SECCOMP_RET_TRAP | 3));
  say("%ld", call_from_here(SYS_getppid));
  say("%ld", call_from_here(SYS_fork));
  work();
}

static void arguments(void) {
  INSTALL(0, BASICS, UNLESS(SYS_mmap, 8), LOAD(args[2]), BPF_STMT(BPF_ST, 3),
          BPF_STMT(BPF_LDX | BPF_MEM, 3), BPF_STMT(BPF_LD | BPF_IMM, 10),
          BPF_STMT(BPF_ALU | BPF_MUL | BPF_X, 0), BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 1),
          BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO), BPF_STMT(BPF_RET | BPF_A, 0),
          RETURN(SECCOMP_RET_KILL_PROCESS));
  say("%d %d", error_of_mapping(PROT_EXEC), error_of_mapping(PROT_READ | PROT_WRITE));
  work();
}

static void address(void) {
  INSTALL(0, BASICS, LOAD(instruction_pointer), UNLESS((unsigned)(long)after_call, 1),
          RETURN(SECCOMP_RET_ALLOW), RETURN(SECCOMP_RET_ERRNO | 5));
  say("%d %d", call_from_here(SYS_getpid) > 0, error_of(syscall(SYS_getpid)));
  say("%ld %d", call_from_here(SYS_sigaltstack), error_of_sigaltstack());
  work();
}

static pthread_barrier_t barrier;

static void* work_in_thread(void* waits) {
  if (waits) pthread_barrier_wait(&barrier);
  work();
  say("thread: %d", error_of_sigaltstack());
  return NULL;
}

static void threads_with(int flags) {
  pthread_t before, after;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&before, NULL, work_in_thread, &barrier);
  INSTALL(flags, BASICS, THREADS, ON(sigaltstack, SECCOMP_RET_ERRNO | 7),
          RETURN(SECCOMP_RET_KILL_PROCESS));
  pthread_barrier_wait(&barrier);
  pthread_join(before, NULL);
  pthread_create(&after, NULL, work_in_thread, NULL);
  pthread_join(after, NULL);
}
static void threads(void) { threads_with(0); }
static void synchronised(void) { threads_with(SECCOMP_FILTER_FLAG_TSYNC); }

static void* be_killed(void* unused) {
  work();
  INSTALL(0, RETURN(SECCOMP_RET_KILL_THREAD));
  say("survived");
  return unused;
}

static void thread_killed(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, be_killed, NULL);
  say("%d", pthread_join(thread, NULL));
}

static void after_exec(void) {
  work();
  say("%d", error_of_sigaltstack());
}

static void children(void) {
  INSTALL(0, BASICS, THREADS, ALLOW(clone), ALLOW(wait4), ALLOW(execve), ALLOW(openat), ALLOW(read),
          ALLOW(pread64), ALLOW(close), ALLOW(newfstatat), ALLOW(fstat), ALLOW(access),
          ALLOW(arch_prctl), ALLOW(set_tid_address), ALLOW(prlimit64),
          ON(sigaltstack, SECCOMP_RET_ERRNO | 7), RETURN(SECCOMP_RET_KILL_PROCESS));
  if (fork() == 0) {
    after_exec();
    _exit(execl("/proc/self/exe", "sandbox", "after_exec", NULL));
  }
  int status;
  wait(&status);
  say("%d", status);
}

static void* supervise(void* listener) {
  struct seccomp_notif request = {0};
  ioctl((long)listener, SECCOMP_IOCTL_NOTIF_RECV, &request);
  ioctl((long)listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){request.id, 77});
  return NULL;
}

static void supervised(void) {
  long listener = INSTALL(SECCOMP_FILTER_FLAG_NEW_LISTENER, LOAD(nr),
                          ON(getppid, SECCOMP_RET_USER_NOTIF), RETURN(SECCOMP_RET_ALLOW));
  work();
  pthread_t thread;
  pthread_create(&thread, NULL, supervise, (void*)listener);
  say("%d", getppid());
}

int main(int count, char** words) {
#define CASE(name) \
  if (count > 1 && strcmp(words[1], #name) == 0) name()
  CASE(allow_list);
  CASE(killed);
  CASE(strict);
  CASE(errors);
  CASE(traps);
  CASE(arguments);
  CASE(address);
  CASE(threads);
  CASE(synchronised);
  CASE(thread_killed);
  CASE(children);
  CASE(after_exec);
  CASE(supervised);
  say("end");
}

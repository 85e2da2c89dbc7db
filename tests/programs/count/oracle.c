// Single-steps a program of one thread, and writes "MODULE OFFSET COUNT" for each instruction that
// ran, with OFFSET from the start of its file's first mapping.
//
//   oracle OUTPUT PROGRAM [ARGUMENT...]
//
// The program gets what the engine gives it: the same system calls refused, and a stack whose
// strings start at the same alignment.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSlots = 1 << 18 };

static struct { unsigned long address, count; } counts[kSlots];

static void count(unsigned long address) {
  unsigned long slot = address % kSlots;
  while (counts[slot].count != 0 && counts[slot].address != address) slot = (slot + 1) % kSlots;
  counts[slot].address = address;
  counts[slot].count++;
}

static void write_counts(const char* path, pid_t child) {
  char line[4096], name[4096] = "", previous[4096] = "";
  snprintf(line, sizeof line, "/proc/%d/maps", child);
  FILE* maps = fopen(line, "r");
  FILE* output = fopen(path, "w");
  for (unsigned long start, end, base = 0; fgets(line, sizeof line, maps) != NULL;) {
    if (sscanf(line, "%lx-%lx %*s %*s %*s %*s %4095s", &start, &end, name) != 3) continue;
    if (strcmp(name, previous) != 0) base = start;
    strcpy(previous, name);
    for (size_t slot = 0; slot < kSlots; slot++) {
      unsigned long address = counts[slot].address;
      if (counts[slot].count == 0 || address < start || address >= end) continue;
      fprintf(output, "%s %lu %lu\n", name, address - base, counts[slot].count);
    }
  }
  fclose(output);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  pid_t child = fork();
  if (child == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    fexecve(open(argv[2], O_RDONLY | O_CLOEXEC), argv + 2, environ);
    return 127;
  }
  int status = 0;
  waitpid(child, &status, 0);
  for (unsigned long previous = 0; WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;) {
    struct user_regs_struct registers;
    ptrace(PTRACE_GETREGS, child, 0, &registers);
    // A rep instruction stops after each repetition.
    if (registers.rip != previous) count(registers.rip);
    previous = registers.rip;
    long number = (long)registers.rax;
    int is_special = number == SYS_rseq || number == SYS_exit || number == SYS_exit_group;
    if (is_special && (ptrace(PTRACE_PEEKTEXT, child, registers.rip, 0) & 0xffff) == 0x050f) {
      if (number != SYS_rseq) {
        write_counts(argv[1], child);
        ptrace(PTRACE_CONT, child, 0, 0);
        waitpid(child, &status, 0);
        return WEXITSTATUS(status);
      }
      registers.rax = -1;  // no such call, so it fails with ENOSYS
      ptrace(PTRACE_SETREGS, child, 0, &registers);
    }
    ptrace(PTRACE_SINGLESTEP, child, 0, 0);
    waitpid(child, &status, 0);
  }
  return 125;
}

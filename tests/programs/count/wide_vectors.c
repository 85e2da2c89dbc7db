// Keeps as many of the widest vectors as there are registers alive across branches, system calls
// and signals, and prints what became of them.
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __AVX512F__
enum { lanes = 16, registers = 28 };
#else
enum { lanes = 8, registers = 12 };
#endif
typedef unsigned Vector __attribute__((vector_size(4 * lanes)));

static volatile Vector scratch;
static void on_signal(int number) { scratch = scratch * scratch + (unsigned)number; }

__attribute__((noipa)) static void mix(Vector* values, long process) {
  Vector live[registers];
#pragma GCC unroll 32
  for (int index = 0; index < registers; ++index) live[index] = values[index];
  for (int round = 0; round < 1000; ++round) {
    long call = SYS_kill;
    __asm__ volatile("syscall" : "+a"(call) : "D"(process), "S"(SIGUSR1) : "rcx", "r11");
#pragma GCC unroll 32
    for (int index = 0; index < registers; ++index) {
      const Vector next = live[(index + 1) % registers];
      live[index] = live[index] * 3 + (next & (Vector)(next > live[index])) + 1;
    }
  }
#pragma GCC unroll 32
  for (int index = 0; index < registers; ++index) values[index] = live[index];
}

int main(void) {
  static Vector values[registers];
  for (int cell = 0; cell < registers * lanes; ++cell) values[cell / lanes][cell % lanes] = cell;
  signal(SIGUSR1, on_signal);
  mix(values, getpid());
  for (int cell = 0; cell < registers * lanes; ++cell) {
    printf("%u\n", values[cell / lanes][cell % lanes]);
  }
}

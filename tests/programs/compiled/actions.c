// Does what its arguments say, in order: a number of turns of a loop, "fork", "cd", "rename",
// "limit" (on the size of files) or "exec" (of a shell that uses CPU time).

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

volatile long sink;

__attribute__((noinline)) void turn(void) {
  sink++;  // turn
}

void never(void) {
  sink--;  // never
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    const char* action = argv[i];
    if (strcmp(action, "fork") == 0 && fork() != 0) return wait(NULL) < 0;
    if (strcmp(action, "cd") == 0 && chdir("elsewhere") != 0) return 1;
    if (strcmp(action, "rename") == 0) memset(argv[0], 'x', strlen(argv[0]));
    if (strcmp(action, "limit") == 0) setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
    if (strcmp(action, "exec") == 0) {
      execlp("sh", "sh", "-c", "i=0; while [ $i -lt 40000 ]; do i=$((i+1)); done", NULL);
    }
    for (long left = atol(action); left > 0; left--) turn();
  }
  return 0;
}

// Lines after a call that never returns, or returns twice.
#include <setjmp.h>
#include <stdlib.h>
static jmp_buf back;
static int g;
static void jump_at(int i) { //=4
  if (i == 3) //=4
    longjmp(back, 1); //=1
  g++; //=3
} //=3
static void leave(void) { //=1
  exit(0); //=1
}
static void at_exit(void) { //=1
  g++; //=1
} //=1
__attribute__((constructor)) static void first(void) {
  g = 0; //=1
}
__attribute__((destructor)) static void last(void) {
  g = 0; //=1
}
int main(void) { //=1
  atexit(at_exit); //=1
  int again = setjmp(back); //=1
  g++; //=2
  if (!again) { //=2
    for (int i = 0; i < 9; i++) { //=1
      jump_at(i); //=4
      g++; //=3
    }
    g--; //=0
  }
  leave(); //=1
  g++; //=0
  return 0; //=0
}

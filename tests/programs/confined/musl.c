// Calls `work` in itself and in a copy of itself that it loads, and leaves one call by longjmp.
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>

__attribute__((noinline)) void work(jmp_buf* out) {
  puts("work");
  if (out != NULL) longjmp(*out, 1);
}

int main(void) {
  jmp_buf out;
  if (setjmp(out) == 0) work(&out);
  work(NULL);
  ((void (*)(jmp_buf*))dlsym(dlopen("./plugin.so", RTLD_NOW), "work"))(NULL);
}

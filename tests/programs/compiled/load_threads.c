// Loads each library in turn, runs two threads in it, and unloads it.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    void* library = dlopen(argv[i], RTLD_NOW);
    if (library == NULL) return puts(dlerror()), 1;
    int (*run_threads)(int, int, long) = (int (*)(int, int, long))dlsym(library, "run_threads");
    if (run_threads(2, 2, 1000000) != 0) return 1;
    dlclose(library);
  }
  return 0;
}

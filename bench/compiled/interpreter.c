// Runs a script in duktape, once in each of several threads, and prints each result.
// Usage: interpreter THREADS SCRIPT-TEXT

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

static void* evaluate(void* script) {
  duk_context* context = duk_create_heap_default();
  duk_eval_string(context, script);
  puts(duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t threads[64];
  const int count = argc == 3 ? atoi(argv[1]) : 0;
  if (count < 1 || count > 64) return 2;
  for (int i = 1; i < count; ++i) pthread_create(&threads[i], NULL, evaluate, argv[2]);
  evaluate(argv[2]);
  for (int i = 1; i < count; ++i) pthread_join(threads[i], NULL);
  return 0;
}

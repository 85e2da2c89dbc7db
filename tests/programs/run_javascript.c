// Runs the JavaScript on standard input with Duktape.
#include <stdio.h>

#include "duktape.h"

static duk_ret_t print(duk_context* context) {
  puts(duk_safe_to_string(context, 0));
  return 0;
}

int main(void) {
  static char script[1 << 20];
  const size_t size = fread(script, 1, sizeof script, stdin);
  duk_context* context = duk_create_heap_default();
  duk_push_c_function(context, print, 1);
  duk_put_global_string(context, "print");
  const int failed = duk_peval_lstring(context, script, size);
  if (failed) fprintf(stderr, "%s\n", duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
  return failed;
}

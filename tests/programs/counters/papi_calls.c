// Uses only PAPI's high-level calls, and prints what they return.
#include <papi.h>
#include <pthread.h>
#include <stdio.h>

#include "touch.h"

static void* worker(void* unused) {
  PAPI_hl_region_begin("worker");
  touch_pages(1500);
  PAPI_hl_region_end("worker");
  PAPI_hl_stop();
  return unused;
}

int main(int argc, char** argv) {
  pthread_t thread;
  printf("%d\n", PAPI_hl_stop());
  for (int round = 0; round < 2; ++round) {
    printf("%d\n", PAPI_hl_region_begin("outer"));
    touch_pages(2000);
    if (round == 0) printf("%d\n", PAPI_hl_read("outer"));
    PAPI_hl_region_begin(argc > 1 ? argv[1] : "inner");
    touch_pages(1000);
    PAPI_hl_region_end(argc > 2 ? argv[2] : argc > 1 ? argv[1] : "inner");
    printf("%d\n", PAPI_hl_region_end("outer"));
  }
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
  printf("%d\n", PAPI_hl_stop());
  return 0;
}

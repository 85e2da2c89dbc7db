// two_cores [EVENT...]: takes 3,000 page faults on the first CPU that it may use, and then 1,000 on
// the second. With events, it prints what PAPI counts of each, or the error of adding it.
#define _GNU_SOURCE
#include <papi.h>
#include <sched.h>
#include <stdio.h>
#include <tally/region.h>

#include "touch.h"

static cpu_set_t allowed;

static void move_to(int place) {
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed) || place-- != 0) continue;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  }
}

__attribute__((noipa)) void on_first(void) {
  move_to(0);
  tally_region_begin("first");
  touch_pages(3000);
  tally_region_end("first");
}

__attribute__((noipa)) void on_second(void) {
  move_to(1);
  tally_region_begin("second");
  touch_pages(1000);
  tally_region_end("second");
}

int main(int count, char** words) {
  sched_getaffinity(0, sizeof allowed, &allowed);
  int set = PAPI_NULL;
  int added = 0;
  if (count > 1) {
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    for (int word = 1; word < count; ++word) {
      const int result = PAPI_add_named_event(set, words[word]);
      if (result == PAPI_OK) ++added;
      if (result != PAPI_OK) printf("%d\n", result);
    }
    PAPI_start(set);
  }
  tally_region_begin("both");
  on_first();
  on_second();
  tally_region_end("both");
  long long values[16];
  if (added > 0 && PAPI_stop(set, values) != PAPI_OK) return 1;
  for (int index = 0; index < added; ++index) printf("%lld\n", values[index]);
}

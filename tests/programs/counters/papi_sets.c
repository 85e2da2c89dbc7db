/* PAPI's event sets. Without arguments it prints the result of each of many calls, right and wrong,
 * on software events. With events as arguments it counts them over loops of known cost. */

#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHOW(call) printf("%s = %d\n", #call, (int)(call))

static void fault(size_t pages) {
  char* memory = mmap(0, pages << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages << 12, MADV_NOHUGEPAGE);
  for (size_t page = 0; page < pages; ++page) memory[page << 12] = 1;
}

static void* count_own_faults(void* pages) {
  int set = PAPI_NULL;
  long long faults = 0;
  SHOW(PAPI_register_thread());
  SHOW(PAPI_thread_id() == pthread_self());
  SHOW(PAPI_create_eventset(&set));
  SHOW(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  SHOW(PAPI_start(set));
  fault(*(size_t*)pages);
  SHOW(PAPI_stop(set, &faults));
  SHOW(faults / 100);
  SHOW(PAPI_cleanup_eventset(set));
  SHOW(PAPI_destroy_eventset(&set));
  SHOW(PAPI_unregister_thread());
  return 0;
}

static void show_names(void) {
  int code = 0;
  char name[PAPI_MAX_STR_LEN];
  for (code = 1; code > -PAPI_NUM_ERRORS; --code)
    printf("%.*s\n", code == PAPI_EBUG ? 14 : 99, PAPI_strerror(code) ? PAPI_strerror(code) : "");
  SHOW(PAPI_event_name_to_code("PAPI_TOT_INS", &code));
  SHOW(code);
  SHOW(PAPI_event_code_to_name(PAPI_L1_DCM, name));
  puts(name);
  SHOW(PAPI_event_name_to_code("NO_SUCH", &code));
  SHOW(PAPI_event_name_to_code("perf::PAGE-FAULTS", &code));
  SHOW(PAPI_event_code_to_name(code, name));
  puts(name);
  SHOW(PAPI_query_event(code));
  SHOW(PAPI_query_event(PAPI_CA_ITV));
  SHOW(PAPI_query_named_event("perf::TASK-CLOCK"));
  SHOW(PAPI_query_named_event("NO_SUCH"));
}

static void show_counting(int set) {
  long long values[2] = {0, 0};
  int state = 0;
  pthread_t thread;
  size_t pages = 700;
  SHOW(PAPI_stop(set, values));
  SHOW(PAPI_start(set));
  SHOW(PAPI_start(set));
  SHOW(PAPI_state(set, &state));
  SHOW(state);
  SHOW(PAPI_add_named_event(set, "perf::CPU-CLOCK"));
  SHOW(PAPI_cleanup_eventset(set));
  SHOW(PAPI_destroy_eventset(&set));
  fault(1000);
  SHOW(PAPI_read(set, values));
  SHOW(values[0] / 100);
  SHOW(values[1] > 0);
  fault(500);
  SHOW(PAPI_accum(set, values));
  SHOW(values[0] / 100);
  pthread_create(&thread, 0, count_own_faults, &pages);
  pthread_join(thread, 0);
  fault(200);
  SHOW(PAPI_read(set, values));
  SHOW(values[0] / 100);
  SHOW(PAPI_reset(set));
  fault(300);
  SHOW(PAPI_stop(set, values));
  SHOW(values[0] / 100);
  SHOW(PAPI_state(set, &state));
  SHOW(state);
}

static void show_multiplexing(int set) {
  long long values[2] = {0, 0};
  SHOW(PAPI_multiplex_init());
  SHOW(PAPI_set_multiplex(set));
  SHOW(PAPI_assign_eventset_component(set, 0));
  SHOW(PAPI_get_multiplex(set));
  SHOW(PAPI_set_multiplex(set));
  SHOW(PAPI_get_multiplex(set));
  SHOW(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  SHOW(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
  SHOW(PAPI_start(set));
  fault(400);
  SHOW(PAPI_stop(set, values));
  SHOW(values[0] / 100);
  SHOW(PAPI_cleanup_eventset(set));
}

static void show_timers(void) {
  const long long real = PAPI_get_real_usec();
  const long long own = PAPI_get_virt_usec();
  const long long cycles = PAPI_get_real_cyc();
  usleep(200000);
  SHOW(PAPI_get_real_usec() - real >= 200000);
  SHOW(PAPI_get_virt_usec() - own < 100000);
  SHOW(PAPI_get_real_cyc() > cycles);
  SHOW(PAPI_get_real_nsec() / 1000 >= real);
  SHOW(PAPI_get_virt_cyc() > 0);
}

static void show_calls(void) {
  int set = PAPI_NULL;
  int codes[4];
  int count = 4;
  SHOW(PAPI_is_initialized());
  SHOW(PAPI_library_init(1));
  SHOW(PAPI_library_init(PAPI_VER_CURRENT));
  SHOW(PAPI_is_initialized());
  SHOW(PAPI_thread_init(pthread_self));
  show_names();
  SHOW(PAPI_start(77));
  SHOW(PAPI_create_eventset(&set));
  SHOW(PAPI_create_eventset(&set));
  SHOW(PAPI_start(set));
  SHOW(PAPI_add_named_event(set, "NO_SUCH"));
  SHOW(PAPI_add_event(set, PAPI_CA_ITV));
  SHOW(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  SHOW(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
  SHOW(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
  SHOW(PAPI_num_events(set));
  SHOW(PAPI_list_events(set, codes, &count));
  SHOW(count);
  show_counting(set);
  SHOW(PAPI_destroy_eventset(&set));
  SHOW(PAPI_remove_event(set, codes[1]));
  SHOW(PAPI_remove_event(set, codes[1]));
  SHOW(PAPI_num_events(set));
  SHOW(PAPI_cleanup_eventset(set));
  SHOW(PAPI_destroy_eventset(&set));
  SHOW(set);
  SHOW(PAPI_create_eventset(&set));
  show_multiplexing(set);
  show_timers();
  PAPI_shutdown();
  SHOW(PAPI_is_initialized());
}

/* Each loop runs `turns` times. */
static void spin(long turns) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns)); }

static void stride(long turns) {
  static char lines[3000000L * 64];
  static char* next = lines;
  __asm__ volatile("1: mov (%1), %%al; mov %%al, (%1); add $64, %1; dec %0; jnz 1b"
                   : "+r"(turns), "+r"(next)
                   :
                   : "rax", "memory");
}

static void show_growth(int set, void (*loop)(long), long more) {
  long long values[3][8];
  for (int run = 0; run < 3; ++run) {
    PAPI_start(set);
    loop(1000 + run / 2 * more);
    PAPI_stop(set, values[run]);
  }
  for (int event = 0; event < PAPI_num_events(set); ++event)
    printf("%lld ", values[2][event] - values[1][event]);
  puts("");
}

int main(int argc, char** argv) {
  int set = PAPI_NULL;
  if (argc == 1) {
    show_calls();
    return 0;
  }
  PAPI_library_init(PAPI_VER_CURRENT);
  PAPI_create_eventset(&set);
  for (int event = 1; event < argc; ++event) {
    const int result = PAPI_add_named_event(set, argv[event]);
    if (result != PAPI_OK) printf("%s: %s\n", argv[event], PAPI_strerror(result));
  }
  show_growth(set, spin, 1000000);
  show_growth(set, stride, 100000);
}

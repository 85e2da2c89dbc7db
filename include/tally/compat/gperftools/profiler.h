/* tally's libprofiler: a CPU profiler with the interface of gperftools'.
 *
 * Link with `pkg-config --cflags --libs tally-profiler`, and read the profile with `tally pprof`.
 * Every function may be called from any thread. */
#ifndef TALLY_GPERFTOOLS_PROFILER_H
#define TALLY_GPERFTOOLS_PROFILER_H

#include <time.h>

#ifndef PERFTOOLS_DLL_DECL
#define PERFTOOLS_DLL_DECL __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Set what you do not use to zero. */
struct ProfilerOptions {
  /* Called with the argument below for each sample, in a signal handler on the sampled thread.
   * The sample is dropped if it returns zero. */
  int (*filter_in_thread)(void* arg);
  void* filter_in_thread_arg;
};

struct ProfilerState {
  int enabled; /* the rest is zero unless this is set */
  time_t start_time;
  char profile_name[1024];
  int samples_gathered;
};

/* These start sampling all threads into the file. They return zero if it cannot be written, or if
 * a profile is already running. `options` may be null. */
PERFTOOLS_DLL_DECL int ProfilerStart(const char* fname);
PERFTOOLS_DLL_DECL int ProfilerStartWithOptions(const char* fname,
                                                const struct ProfilerOptions* options);

/* Ends the profile, as exit() also does. Another may then be started. Safe in a signal handler. */
PERFTOOLS_DLL_DECL void ProfilerStop(void);

/* Makes sure that the file holds every sample so far. Safe in a signal handler. */
PERFTOOLS_DLL_DECL void ProfilerFlush(void);

PERFTOOLS_DLL_DECL int ProfilingIsEnabledForAllThreads(void);
PERFTOOLS_DLL_DECL void ProfilerGetCurrentState(struct ProfilerState* state);

/* Never needed. With per-thread timers it has a new thread sampled at once, not within 10 ms. */
PERFTOOLS_DLL_DECL void ProfilerRegisterThread(void);

/* Stores up to `max_depth` code addresses, innermost first, and returns how many. With the
 * ucontext_t of a signal they start where the signal arrived. With a null `uc` they start in the
 * caller, less `skip_count` frames. Safe in a signal handler. */
PERFTOOLS_DLL_DECL int ProfilerGetStackTrace(void** result, int max_depth, int skip_count,
                                             const void* uc);

/* These do nothing, as in gperftools. */
PERFTOOLS_DLL_DECL void ProfilerEnable(void);
PERFTOOLS_DLL_DECL void ProfilerDisable(void);

#ifdef __cplusplus
}
#endif

#endif

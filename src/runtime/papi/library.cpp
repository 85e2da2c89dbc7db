// PAPI's calls for the library as a whole: starting, errors, threads, event names and timers.

#include "runtime/papi/library.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <thread>

#include "runtime/papi/counters.h"
#include "runtime/papi/early_binding.h"
#include "runtime/papi/event_codes.h"

namespace tally::papi {
namespace {

// Programs print these and scripts look for them, so they are PAPI's own.
constexpr const char* error_texts[PAPI_NUM_ERRORS] = {
    "No error",
    "Invalid argument",
    "Insufficient memory",
    "A System/C library call failed",
    "Not supported by component",
    "Access to the counters was lost or interrupted",
    "Internal error",
    "Event does not exist",
    "Event exists, but cannot be counted due to hardware resource limits",
    "EventSet is currently not running",
    "EventSet is currently counting",
    "No such EventSet available",
    "Event in argument is not a valid preset",
    "Hardware does not support performance counters",
    "Unknown error code",
    "Permission level does not permit operation",
    "PAPI hasn't been initialized yet",
    "Component Index isn't set",
    "Not supported",
    "Not implemented",
    "Buffer size exceeded",
    "EventSet domain is not supported for the operation",
    "Invalid or missing event attributes",
    "Too many events or attributes",
    "Bad combination of features",
    "Component containing event is disabled",
    "Delayed initialization component",
    "Event exists, but cannot be counted due to multiple passes required by hardware",
};

std::atomic<int> last_error;
std::atomic<int> debug_level;
std::atomic<unsigned long (*)()> get_thread_id;
std::mutex user_locks[2];
thread_local void* user_values[2];

long long nanoseconds_of(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

double ticks_per_nanosecond() {
  static const double rate = [] {
    const long long start = nanoseconds_of(CLOCK_MONOTONIC);
    const uint64_t first = meter::read_ticks();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return static_cast<double>(meter::read_ticks() - first) /
           static_cast<double>(nanoseconds_of(CLOCK_MONOTONIC) - start);
  }();
  return rate;
}

bool is_countable(const std::string& name) {
  return CountedEvent::find(name, default_domain).has_value();
}

}  // namespace

int noted(int result) {
  last_error = result;
  if (debug_level != PAPI_QUIET) PAPI_perror("PAPI Error");
  if (debug_level == PAPI_VERB_ESTOP) std::exit(-result);
  return result;
}

}  // namespace tally::papi

using namespace tally::papi;

// The calls here have not changed since version 5.
int PAPI_library_init(int version) {
  if (PAPI_VERSION_MAJOR(version) < 5 ||
      PAPI_VERSION_MAJOR(version) > PAPI_VERSION_MAJOR(PAPI_VERSION))
    return noted(PAPI_EINVAL);
  if (initialised_levels.fetch_or(PAPI_LOW_LEVEL_INITED) == 0 && is_under_engine())
    bind_own_calls();
  return version;
}

int PAPI_is_initialized() { return initialised_levels; }

void PAPI_shutdown() {
  destroy_all_sets();
  initialised_levels = PAPI_NOT_INITED;
  default_domain = PAPI_DOM_USER;
  get_thread_id = nullptr;
}

char* PAPI_strerror(int code) {
  return code <= 0 && code > -PAPI_NUM_ERRORS ? const_cast<char*>(error_texts[-code]) : nullptr;
}

void PAPI_perror(const char* text) {
  const bool has_text = text != nullptr && *text != '\0';
  std::fprintf(stderr, "%s%s%s\n", has_text ? text : "", has_text ? ": " : "",
               PAPI_strerror(last_error));
}

int PAPI_set_debug(int level) {
  if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP) return noted(PAPI_EINVAL);
  debug_level = level;
  return PAPI_OK;
}

int PAPI_set_domain(int domain) {
  return once_initialised([&] {
    if (domain <= 0 || domain > PAPI_DOM_ALL) return PAPI_EINVAL;
    if ((domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) == 0) return PAPI_EINVAL_DOM;
    default_domain = domain;
    return PAPI_OK;
  });
}

int PAPI_set_granularity(int granularity) {
  return granularity == PAPI_GRN_THR ? PAPI_OK : noted(PAPI_ENOSUPP);
}
int PAPI_num_components() { return 1; }
int PAPI_get_component_index(const char* name) {
  return name != nullptr && std::string_view(name) == "perf_event" ? 0 : noted(PAPI_ENOCMP);
}

// As many as open together.
int PAPI_num_hwctrs() {
  const std::optional<CountedEvent> event = CountedEvent::find("instructions", PAPI_DOM_USER);
  std::vector<CountedEvent> events;
  while (event && events.size() < tally::meter::most_counters) {
    events.push_back(*event);
    if (!Counters::can_run(events, false)) return static_cast<int>(events.size() - 1);
  }
  return static_cast<int>(events.size());
}
int PAPI_num_cmp_hwctrs(int component) {
  return component == 0 ? PAPI_num_hwctrs() : noted(PAPI_ENOCMP);
}

int PAPI_thread_init(unsigned long (*get_id)()) {
  return once_initialised([&] {
    get_thread_id = get_id;
    initialised_levels |= PAPI_THREAD_LEVEL_INITED;
    return PAPI_OK;
  });
}
unsigned long PAPI_thread_id() {
  const auto get_id = get_thread_id.load();
  return get_id != nullptr ? get_id() : static_cast<unsigned long>(noted(PAPI_EMISC));
}
int PAPI_register_thread() {
  return once_initialised([] { return PAPI_OK; });
}
int PAPI_unregister_thread() { return PAPI_register_thread(); }

int PAPI_lock(int lock) {
  if (lock != PAPI_USR1_LOCK && lock != PAPI_USR2_LOCK) return noted(PAPI_EINVAL);
  user_locks[lock].lock();
  return PAPI_OK;
}
int PAPI_unlock(int lock) {
  if (lock != PAPI_USR1_LOCK && lock != PAPI_USR2_LOCK) return noted(PAPI_EINVAL);
  user_locks[lock].unlock();
  return PAPI_OK;
}
int PAPI_set_thr_specific(int tag, void* value) {
  if (tag != PAPI_USR1_TLS && tag != PAPI_USR2_TLS) return noted(PAPI_EINVAL);
  user_values[tag] = value;
  return PAPI_OK;
}
int PAPI_get_thr_specific(int tag, void** value) {
  if ((tag != PAPI_USR1_TLS && tag != PAPI_USR2_TLS) || value == nullptr) return noted(PAPI_EINVAL);
  *value = user_values[tag];
  return PAPI_OK;
}

int PAPI_query_event(int code) {
  return once_initialised([&] {
    const std::optional<std::string> name = name_of_event(code);
    return name && is_countable(*name) ? PAPI_OK : PAPI_ENOEVNT;
  });
}

int PAPI_query_named_event(const char* name) {
  int code = 0;
  const int result = PAPI_event_name_to_code(name, &code);
  return result == PAPI_OK ? PAPI_query_event(code) : result;
}

int PAPI_event_name_to_code(const char* name, int* code) {
  return once_initialised([&] {
    if (name == nullptr || code == nullptr) return PAPI_EINVAL;
    const std::optional<int> found = code_of_event(name);
    if (found) *code = *found;
    return found ? PAPI_OK : PAPI_ENOEVNT;
  });
}

int PAPI_event_code_to_name(int code, char* name) {
  if (name == nullptr) return noted(PAPI_EINVAL);
  const std::optional<std::string> found = name_of_event(code);
  if (!found) return noted(code < 0 ? PAPI_ENOTPRESET : PAPI_ENOEVNT);
  name[found->copy(name, PAPI_MAX_STR_LEN - 1)] = '\0';
  return PAPI_OK;
}

int PAPI_enum_event(int* code, int modifier) {
  return once_initialised([&] {
    if (code == nullptr) return PAPI_EINVAL;
    if (*code >= 0 || modifier < PAPI_ENUM_EVENTS || modifier > PAPI_PRESET_ENUM_AVAIL)
      return PAPI_ENOSUPP;
    int next = modifier == PAPI_ENUM_FIRST ? PAPI_PRESET_MASK : *code + 1;
    for (std::optional<std::string> name; (name = name_of_event(next)); ++next) {
      if (modifier == PAPI_PRESET_ENUM_AVAIL && !is_countable(*name)) continue;
      *code = next;
      return PAPI_OK;
    }
    return PAPI_EINVAL;
  });
}

long long PAPI_get_real_cyc() { return static_cast<long long>(tally::meter::read_ticks()); }
long long PAPI_get_real_nsec() { return nanoseconds_of(CLOCK_REALTIME); }
long long PAPI_get_real_usec() { return PAPI_get_real_nsec() / 1000; }
long long PAPI_get_virt_nsec() { return nanoseconds_of(CLOCK_THREAD_CPUTIME_ID); }
long long PAPI_get_virt_usec() { return PAPI_get_virt_nsec() / 1000; }
long long PAPI_get_virt_cyc() {
  return static_cast<long long>(ticks_per_nanosecond() * static_cast<double>(PAPI_get_virt_nsec()));
}

int PAPI_overflow(int, int, int, int, PAPI_overflow_handler_t) { return noted(PAPI_ENOSUPP); }
int PAPI_attach(int, unsigned long) { return noted(PAPI_ENOSUPP); }
int PAPI_detach(int) { return noted(PAPI_ENOSUPP); }
int PAPI_write(int, long long*) { return noted(PAPI_ENOSUPP); }
int PAPI_get_opt(int, void*) { return noted(PAPI_ENOSUPP); }
int PAPI_set_opt(int, void*) { return noted(PAPI_ENOSUPP); }

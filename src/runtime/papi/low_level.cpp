// PAPI's calls for event sets.

#include <algorithm>
#include <mutex>
#include <utility>

#include "runtime/papi/event_codes.h"
#include "runtime/papi/event_set.h"
#include "runtime/papi/library.h"

namespace tally::papi {
namespace {

// A set is found without a lock, so that other threads add nothing to a thread's counts.
constexpr int most_sets = 1 << 16;
std::atomic<EventSet*> sets[most_sets];
thread_local int running_set = PAPI_NULL;

EventSet* set_at(int handle) {
  return handle >= 0 && handle < most_sets ? sets[handle].load() : nullptr;
}

template <typename Call>
int on_set(int handle, Call call) {
  return once_initialised([&] {
    EventSet* const set = set_at(handle);
    return set != nullptr ? call(*set) : PAPI_ENOEVST;
  });
}

int for_each_code(int handle, const int* codes, int count, int (*call)(int, int)) {
  if (codes == nullptr || count <= 0) return noted(PAPI_EINVAL);
  for (int done = 0; done < count; ++done) {
    if (const int result = call(handle, codes[done]); result != PAPI_OK)
      return done == 0 ? result : done;
  }
  return PAPI_OK;
}

int by_name(int handle, const char* name, int (*call)(int, int)) {
  int code = 0;
  const int result = PAPI_event_name_to_code(name, &code);
  return result == PAPI_OK ? call(handle, code) : result;
}

void stop_sets_in_child() {
  for (int handle = 0; handle < most_sets; ++handle) {
    if (EventSet* const set = set_at(handle)) set->forget_counters();
  }
}

}  // namespace

void destroy_all_sets() {
  for (std::atomic<EventSet*>& set : sets) {
    if (set != nullptr) delete set.exchange(nullptr);
  }
}

}  // namespace tally::papi

using namespace tally::papi;

int PAPI_create_eventset(int* handle) {
  return once_initialised([&] {
    if (handle == nullptr || *handle != PAPI_NULL) return PAPI_EINVAL;
    static std::once_flag once;
    std::call_once(once, [] { pthread_atfork(nullptr, nullptr, stop_sets_in_child); });
    auto made = std::make_unique<EventSet>(default_domain);
    for (int next = 0; next < most_sets; ++next) {
      EventSet* none = nullptr;
      if (!sets[next].compare_exchange_strong(none, made.get())) continue;
      std::ignore = made.release();
      *handle = next;
      return PAPI_OK;
    }
    return PAPI_ENOMEM;
  });
}

int PAPI_cleanup_eventset(int handle) {
  return on_set(handle, [](EventSet& set) { return set.clear(); });
}

int PAPI_destroy_eventset(int* handle) {
  if (handle == nullptr) return noted(PAPI_EINVAL);
  return on_set(*handle, [&](const EventSet& set) {
    if (set.is_running()) return PAPI_EISRUN;
    if (!set.codes().empty()) return PAPI_EINVAL;
    delete sets[std::exchange(*handle, PAPI_NULL)].exchange(nullptr);
    return PAPI_OK;
  });
}

int PAPI_assign_eventset_component(int handle, int component) {
  return on_set(
      handle, [&](EventSet& set) { return component == 0 ? set.assign_component() : PAPI_ENOCMP; });
}
int PAPI_get_eventset_component(int handle) {
  return on_set(handle, [](const EventSet& set) { return set.has_component() ? 0 : PAPI_ENOCMP; });
}

int PAPI_multiplex_init() { return PAPI_OK; }
int PAPI_set_multiplex(int handle) {
  return on_set(handle, [](EventSet& set) { return set.multiplex(); });
}
int PAPI_get_multiplex(int handle) {
  return on_set(handle, [](const EventSet& set) { return set.is_multiplexed() ? 1 : 0; });
}

int PAPI_add_event(int handle, int code) {
  return on_set(handle, [&](EventSet& set) {
    if (code >= 0 && code < PAPI_NATIVE_MASK) return PAPI_EINVAL;
    const std::optional<std::string> name = name_of_event(code);
    return name ? set.add(code, *name) : PAPI_ENOEVNT;
  });
}
int PAPI_remove_event(int handle, int code) {
  return on_set(handle, [&](EventSet& set) { return set.remove(code); });
}
int PAPI_add_named_event(int handle, const char* name) {
  return by_name(handle, name, PAPI_add_event);
}
int PAPI_remove_named_event(int handle, const char* name) {
  return by_name(handle, name, PAPI_remove_event);
}
int PAPI_add_events(int handle, int* codes, int count) {
  return for_each_code(handle, codes, count, PAPI_add_event);
}
int PAPI_remove_events(int handle, int* codes, int count) {
  return for_each_code(handle, codes, count, PAPI_remove_event);
}

int PAPI_num_events(int handle) {
  return on_set(handle, [](const EventSet& set) { return static_cast<int>(set.codes().size()); });
}

int PAPI_list_events(int handle, int* codes, int* count) {
  return on_set(handle, [&](const EventSet& set) {
    if (count == nullptr || *count < 0 || (codes == nullptr && *count > 0)) return PAPI_EINVAL;
    const auto all = static_cast<int>(set.codes().size());
    std::copy_n(set.codes().begin(), std::min(all, *count), codes);
    *count = *count == 0 ? all : std::min(all, *count);
    return PAPI_OK;
  });
}

int PAPI_state(int handle, int* state) {
  return on_set(handle, [&](const EventSet& set) {
    if (state == nullptr) return PAPI_EINVAL;
    *state = (set.is_running() ? PAPI_RUNNING : PAPI_STOPPED) |
             (set.is_multiplexed() ? PAPI_MULTIPLEXING : 0);
    return PAPI_OK;
  });
}

// A thread runs one set at a time.
int PAPI_start(int handle) {
  return on_set(handle, [&](EventSet& set) {
    const EventSet* other = set_at(running_set);
    if (set.is_running() || (other != nullptr && other->is_running_here())) return PAPI_EISRUN;
    running_set = handle;
    return set.start();
  });
}

int PAPI_read(int handle, long long* values) {
  return on_set(handle,
                [&](EventSet& set) { return values != nullptr ? set.read(values) : PAPI_EINVAL; });
}
int PAPI_read_ts(int handle, long long* values, long long* cycles) {
  if (cycles == nullptr) return noted(PAPI_EINVAL);
  *cycles = PAPI_get_real_cyc();
  return PAPI_read(handle, values);
}
int PAPI_accum(int handle, long long* values) {
  return on_set(handle, [&](EventSet& set) {
    return values != nullptr ? set.accumulate(values) : PAPI_EINVAL;
  });
}
int PAPI_reset(int handle) {
  return on_set(handle, [](EventSet& set) { return set.reset(); });
}
int PAPI_stop(int handle, long long* values) {
  return on_set(handle, [&](EventSet& set) { return set.stop(values); });
}

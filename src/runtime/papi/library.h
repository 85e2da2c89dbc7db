#pragma once

// What PAPI's low-level calls share.

#include <tally/papi/papi.h>

#include <atomic>
#include <new>

namespace tally::papi {

inline std::atomic<int> initialised_levels;
inline std::atomic<int> default_domain = PAPI_DOM_USER;

// Keeps an error for PAPI_perror, acts on it as PAPI_set_debug asked, and returns it.
int noted(int result);

template <typename Call>
int once_initialised(Call call) {
  try {
    const int result = initialised_levels != PAPI_NOT_INITED ? call() : PAPI_ENOINIT;
    return result < 0 ? noted(result) : result;
  } catch (const std::bad_alloc&) {
    return noted(PAPI_ENOMEM);
  }
}

void destroy_all_sets();

}  // namespace tally::papi

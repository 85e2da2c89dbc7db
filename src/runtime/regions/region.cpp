// The region library's entry points. As the program starts, it finds out which tool, if any, is
// listening.

#include <pthread.h>
#include <tally/region.h>

#include <cerrno>

#include "recording/region_requests.h"
#include "runtime/meter/attachment.h"
#include "runtime/regions/fortran_name.h"
#include "runtime/regions/region_recorder.h"
#include "runtime/sandbox_watch.h"

namespace tally::meter {
namespace {

enum Listener : int { nobody, unknown, engine, recorder };

inline uint64_t ask_engine(RegionRequest request, const char* name = nullptr) {
  const uint64_t words[6] = {static_cast<uint64_t>(request), reinterpret_cast<uintptr_t>(name)};
  return processor::make_client_request(words);
}

bool is_recording() { return true; }

void find_listener() {
  const int saved_errno = errno;
  Listener found = nobody;
  if (ask_engine(RegionRequest::is_engine_here) == 1) {
    found = engine;
  } else if (attach()) {
    prepare_region_recording();
    // The probe library has a watch of its own.
    if (!attachment.memory.header().probe_library) SandboxWatch<is_recording>::start();
    found = recorder;
  }
  __atomic_store_n(&tally_region_listener, found, __ATOMIC_RELEASE);
  errno = saved_errno;
}

int listener() { return __atomic_load_n(&tally_region_listener, __ATOMIC_ACQUIRE); }

// Before the program can sandbox itself. Another constructor may begin a region even earlier.
[[gnu::constructor]] void find_listener_once() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (listener() == unknown) pthread_once(&once, find_listener);
}

[[gnu::noinline]] void tell_any_listener(RegionRequest request, const char* name) {
  find_listener_once();
  if (name == nullptr) name = "(null)";
  if (listener() == engine) {
    ask_engine(request, name);
  } else if (listener() == recorder) {
    (request == RegionRequest::begin ? record_region_begin : record_region_end)(name);
  }
}

// The engine counts these instructions too, so it gets the shortest way.
inline void mark(RegionRequest request, const char* name) {
  const int found = listener();
  if (found == engine && name != nullptr) {
    ask_engine(request, name);
  } else if (found != nobody) {
    tell_any_listener(request, name);
  }
}

void mark(RegionRequest request, const char* fortran_text, unsigned length) {
  if (listener() != nobody) mark(request, FortranName(fortran_text, length).c_str());
}

}  // namespace
}  // namespace tally::meter

using tally::RegionRequest;
using tally::meter::mark;

extern "C" {

int tally_region_listener = tally::meter::unknown;

void(tally_region_begin)(const char* name) { mark(RegionRequest::begin, name); }
void(tally_region_end)(const char* name) { mark(RegionRequest::end, name); }

[[gnu::visibility("default")]] void tally_region_begin_(const char* name, unsigned length) {
  mark(RegionRequest::begin, name, length);
}
[[gnu::visibility("default")]] void tally_region_end_(const char* name, unsigned length) {
  mark(RegionRequest::end, name, length);
}
}

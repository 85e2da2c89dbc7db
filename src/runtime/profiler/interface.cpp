// gperftools' functions and variables. The start from the environment is in this file so that a
// static link of any function brings it along.

#include <tally/compat/gperftools/profiler.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "freestanding/file.h"
#include "runtime/profiler/own_stack.h"
#include "runtime/profiler/session.h"
#include "runtime/profiler/settings.h"

namespace tally::profiler {

using namespace freestanding;

namespace {

// Tells the programs that this one runs that the name in CPUPROFILE is in use.
constexpr const char* taken_variable = "CPUPROFILE_TAKEN";

constinit struct {
  LongText name;
  bool is_shared = false;
  uint64_t next_number = 0;
  LongText numbered_name;
  int64_t process = 0;
} from_environment;

void on_toggle(int /*number*/) {
  if (is_running()) return stop();
  auto& profile = from_environment;
  profile.numbered_name.clear() << profile.name.view() << "." << profile.next_number++;
  start(profile.numbered_name.view(), {},
        profile.is_shared || profile.process != system_call(SYS_getpid));
}

bool wants_process_id() {
  const char* value = secure_getenv("CPUPROFILE_USE_PID");
  return value != nullptr && std::strchr("tTyY1", *value) != nullptr;
}

__attribute__((constructor)) void start_from_environment() {
  const char* name = secure_getenv("CPUPROFILE");
  if (name == nullptr || *name == '\0') return;
  const char* taken = secure_getenv(taken_variable);
  auto& profile = from_environment;
  profile.name << name;
  profile.is_shared = wants_process_id() || (taken != nullptr && profile.name.view() == taken);
  profile.process = system_call(SYS_getpid);
  setenv(taken_variable, name, 1);
  const int toggle = prepare().toggle_signal;
  if (toggle == 0) {
    start(profile.name.view(), {}, profile.is_shared);
    return;
  }
  struct sigaction action {};
  action.sa_handler = on_toggle;
  action.sa_flags = SA_RESTART;
  if (sigaction(toggle, &action, nullptr) != 0) {
    write_fully(2, "libprofiler: CPUPROFILESIGNAL: that signal cannot be caught\n");
  }
}

__attribute__((destructor)) void stop_at_exit() { stop(); }

// Copies addresses inside calls as return addresses, which is what callers expect.
int store_stack(const ucontext_t& context, size_t skipped, std::span<void*> result) {
  uint64_t frames[256];
  const size_t room = std::min(std::size(frames), skipped + result.size());
  const size_t depth = walk_own_stack(registers_of(context), {frames, room}).depth;
  for (size_t index = skipped; index < depth; ++index) {
    result[index - skipped] = reinterpret_cast<void*>(frames[index] + (index > 0 ? 1 : 0));
  }
  return static_cast<int>(depth - std::min(depth, skipped));
}

}  // namespace
}  // namespace tally::profiler

namespace profiler = tally::profiler;

int ProfilerStart(const char* fname) { return ProfilerStartWithOptions(fname, nullptr); }

int ProfilerStartWithOptions(const char* fname, const ProfilerOptions* options) {
  if (fname == nullptr) return 0;
  profiler::prepare();
  return profiler::start(fname, options != nullptr ? *options : ProfilerOptions{}) ? 1 : 0;
}

void ProfilerStop() { profiler::stop(); }
void ProfilerFlush() { profiler::flush(); }
int ProfilingIsEnabledForAllThreads() { return profiler::is_running() ? 1 : 0; }
void ProfilerGetCurrentState(ProfilerState* state) { profiler::describe(*state); }
void ProfilerRegisterThread() { profiler::register_thread(); }
void ProfilerEnable() {}
void ProfilerDisable() {}

int ProfilerGetStackTrace(void** result, int max_depth, int skip_count, const void* uc) {
  if (max_depth <= 0) return 0;
  const std::span addresses(result, static_cast<size_t>(max_depth));
  if (uc != nullptr)
    return profiler::store_stack(*static_cast<const ucontext_t*>(uc), 0, addresses);
  ucontext_t here{};
  getcontext(&here);
  return profiler::store_stack(here, 1 + static_cast<size_t>(std::max(skip_count, 0)), addresses);
}

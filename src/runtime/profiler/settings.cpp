#include "runtime/profiler/settings.h"

#include <sys/utsname.h>

#include <csignal>
#include <cstdlib>

#include "freestanding/file.h"

namespace tally::profiler {

using namespace freestanding;

namespace {

// Before Linux 6.4 the signal of a process's CPU timer goes to the main thread, not the busy one.
bool process_timer_is_fair() {
  utsname system{};
  system_call(SYS_uname, &system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  return major > 6 || (major == 6 && std::strtol(rest + 1, nullptr, 10) >= 4);
}

// The value of a variable that should be a number from 1 to `most`. It is 0 if the variable is not
// set or, with a warning, has another value.
uint64_t number_variable(const char* name, uint64_t most) {
  const char* text = secure_getenv(name);
  if (text == nullptr || *text == '\0') return 0;
  char* rest = nullptr;
  const uint64_t value = std::strtoul(text, &rest, 10);
  if (*rest == '\0' && value >= 1 && value <= most) return value;
  LongText message;
  message << "libprofiler: ignoring " << name << ": not a number from 1 to " << most << "\n";
  write_fully(2, message.view());
  return 0;
}

}  // namespace

Settings Settings::from_environment() {
  constexpr uint64_t default_frequency = 100;
  constexpr uint64_t highest_frequency = 4000;
  const uint64_t frequency = number_variable("CPUPROFILE_FREQUENCY", INT_MAX);
  const bool wall_time = secure_getenv("CPUPROFILE_REALTIME") != nullptr;
  const auto signal = static_cast<int>(number_variable("CPUPROFILE_TIMER_SIGNAL", NSIG - 1));
  return {.frequency = frequency == 0 ? default_frequency : std::min(frequency, highest_frequency),
          .wall_time = wall_time,
          .per_thread = secure_getenv("CPUPROFILE_PER_THREAD_TIMERS") != nullptr || signal != 0 ||
                        (!wall_time && !process_timer_is_fair()),
          .signal = signal,
          .toggle_signal = static_cast<int>(number_variable("CPUPROFILESIGNAL", NSIG - 1))};
}

}  // namespace tally::profiler

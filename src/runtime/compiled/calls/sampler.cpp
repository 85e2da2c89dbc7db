#include "runtime/compiled/calls/sampler.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "runtime/compiled/common/data_file.h"
#include "runtime/compiled/common/thread_blocks.h"

namespace tally::compiled {

using TickHandler = void (*)(int, siginfo_t*, void*);

// What the modules share. Copies of the runtime from different releases may meet, so a change to
// this or to Sampler needs another mark in mcount.S.
struct SharedTimer {
  pid_t process;
  int id;  // -1 for ITIMER_PROF
};

// One module's place in the ring of all that are sampled.
struct Sampler {
  Sampler* next;
  TickHandler handler;
  SharedTimer* timer;
  TimeHistogram histogram;
  bool is_paused;
};

#pragma GCC visibility push(hidden)
constinit Sampler own_sampler asm("__tally_calls_sampler"){};
void marked_tick_handler(int, siginfo_t*, void*) asm("__tally_calls_tick");
void on_tick(int, siginfo_t* info, void* context) asm("__tally_calls_on_tick");
#pragma GCC visibility pop

void on_tick(int /*signal*/, siginfo_t* info, void* context) {
  const uintptr_t address =
      processor::register_in(*static_cast<ucontext_t*>(context), processor::program_counter);
  const uint32_t ticks = 1 + (info->si_code == SI_TIMER ? info->si_overrun : 0);
  const Sampler* sampler = &own_sampler;
  const Sampler* last = sampler->next;
  do {
    sampler = sampler->next;
    const size_t bin = (address - sampler->histogram.start) / bytes_per_bin;
    if (bin < sampler->histogram.bins && !sampler->is_paused) {
      __atomic_fetch_add(&sampler->histogram.samples[bin], ticks, __ATOMIC_RELAXED);
      return;
    }
  } while (sampler->next != last);
}

namespace {

void install_tick_handler(TickHandler handler) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
}

// That of the module whose handler is installed, or null.
Sampler* installed_sampler() {
  struct sigaction action {};
  sigaction(SIGPROF, nullptr, &action);
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return nullptr;
  char* handler = reinterpret_cast<char*>(action.sa_sigaction);
  if (std::memcmp(handler + 16, "tally-pg", 8) != 0) return nullptr;
  return reinterpret_cast<Sampler*>(handler + *reinterpret_cast<const intptr_t*>(handler + 24));
}

// Before Linux 6.4 a timer's signal goes to the main thread, whichever thread used the time.
bool do_timers_signal_the_running_thread() {
  utsname system{};
  uname(&system);
  char* rest = nullptr;
  const long major = std::strtol(system.release, &rest, 10);
  return major > 6 || (major == 6 && std::strtol(rest + 1, nullptr, 10) >= 4);
}

// A timer of our own ends at an exec, where ITIMER_PROF would kill the next program.
void start_timer(SharedTimer& timer) {
  constexpr long microseconds = 1'000'000 / samples_per_second;
  timer.process = getpid();
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGPROF;
  if (do_timers_signal_the_running_thread() &&
      syscall(SYS_timer_create, CLOCK_PROCESS_CPUTIME_ID, &event, &timer.id) == 0) {
    const itimerspec period{{0, microseconds * 1000}, {0, microseconds * 1000}};
    syscall(SYS_timer_settime, timer.id, 0, &period, nullptr);
    return;
  }
  timer.id = -1;
  const itimerval period{{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_PROF, &period, nullptr);
}

void stop_timer(const SharedTimer& timer) {
  const itimerval never{};
  if (timer.id < 0) setitimer(ITIMER_PROF, &never, nullptr);
  if (timer.id >= 0 && timer.process == getpid()) syscall(SYS_timer_delete, timer.id);
}

}  // namespace

void start_sampling(const ThisModule& module) {
  TimeHistogram histogram{module.code_start & ~(bytes_per_bin - 1)};
  histogram.bins = (module.code_end - histogram.start + bytes_per_bin - 1) / bytes_per_bin;
  histogram.samples = map_pages<uint32_t>(histogram.bins);
  Sampler* other = installed_sampler();
  auto* timer = other != nullptr ? other->timer : map_pages<SharedTimer>(1);
  if (histogram.samples == nullptr || timer == nullptr) {
    return say("warning: %s: no memory to sample its time", module.name);
  }
  own_sampler = {other != nullptr ? other->next : &own_sampler, marked_tick_handler, timer,
                 histogram};
  if (other != nullptr) return __atomic_store_n(&other->next, &own_sampler, __ATOMIC_RELEASE);
  install_tick_handler(marked_tick_handler);
  start_timer(*timer);
}

void restart_sampling() {
  if (own_sampler.timer == nullptr) return;
  const TimeHistogram& histogram = own_sampler.histogram;
  madvise(histogram.samples, histogram.bins * sizeof(uint32_t), MADV_DONTNEED);
  if (own_sampler.timer->process != getpid()) start_timer(*own_sampler.timer);
}

void pause_sampling(bool is_paused) { own_sampler.is_paused = is_paused; }

TimeHistogram stop_sampling() {
  if (own_sampler.timer == nullptr) return {};
  Sampler* previous = &own_sampler;
  while (previous->next != &own_sampler) previous = previous->next;
  __atomic_store_n(&previous->next, own_sampler.next, __ATOMIC_RELEASE);
  const Sampler* installed = installed_sampler();
  if (previous == &own_sampler) {
    stop_timer(*own_sampler.timer);
    if (installed == &own_sampler) std::signal(SIGPROF, SIG_IGN);  // for a tick still under way
    if (installed == nullptr) say("warning: the program took SIGPROF, so times are incomplete");
  } else if (installed == &own_sampler) {
    install_tick_handler(previous->handler);
  }
  return own_sampler.histogram;
}

}  // namespace tally::compiled

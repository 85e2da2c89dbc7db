#include "runtime/profiler/timers.h"

#include <dirent.h>
#include <pthread.h>

#include <ctime>
#include <span>
#include <utility>

#include "freestanding/file.h"
#include "runtime/profiler/exclusive.h"

namespace tally::profiler {

using namespace freestanding;

namespace {

timespec as_timespec(uint64_t nanoseconds) {
  return {static_cast<time_t>(nanoseconds / 1'000'000'000),
          static_cast<long>(nanoseconds % 1'000'000'000)};
}

pid_t own_thread() { return static_cast<pid_t>(system_call(SYS_gettid)); }

// As pthread_getcpuclockid makes it.
clockid_t cpu_clock_of(pid_t thread) { return ~thread * 8 + 6; }

template <typename Visit>
bool for_each_thread(Visit visit) {
  const OpenFile folder("/proc/self/task", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) char block[4096];
  long size = 0;
  while ((size = system_call(SYS_getdents64, folder.get(), block, sizeof block)) > 0) {
    for (long offset = 0; offset < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(block + offset);
      const char* name = entry.d_name;
      if (const auto thread = static_cast<pid_t>(take_number(name))) visit(thread);
      offset += entry.d_reclen;
    }
  }
  return size == 0;
}

}  // namespace

int64_t Timers::start(const Settings& settings, int signal) {
  settings_ = settings;
  signal_ = signal;
  is_running_ = true;
  const int timer = settings.per_thread ? add_thread(own_thread()) : process_timer_ = create(0);
  is_running_ = timer >= 0;
  if (settings.per_thread) follow_threads();
  return std::min(timer, 0);
}

void Timers::stop() {
  if (is_running_ && !settings_.per_thread) system_call(SYS_timer_delete, process_timer_);
  for (const ThreadTimer& one : std::span(thread_timers_, thread_count_)) {
    system_call(SYS_timer_delete, one.timer);
  }
  thread_count_ = 0;
  is_running_ = false;
}

void Timers::abandon() {
  thread_count_ = 0;
  watcher_ = 0;
  is_running_ = has_watcher_ = false;
}

// Returns the timer of a thread, or for 0 of the process, or minus the error number.
int Timers::create(pid_t thread) {
  sigevent event{};
  event.sigev_notify = thread != 0 ? SIGEV_THREAD_ID : SIGEV_SIGNAL;
  event.sigev_signo = signal_;
  event.sigev_value.sival_ptr = this;
  event._sigev_un._tid = thread;
  const clockid_t cpu_clock = thread != 0 ? cpu_clock_of(thread) : CLOCK_PROCESS_CPUTIME_ID;
  int timer = -1;
  const int64_t result = system_call(
      SYS_timer_create, settings_.wall_time ? CLOCK_MONOTONIC : cpu_clock, &event, &timer);
  if (result != 0) return static_cast<int>(result);
  // Half a period first, so that short lives are rounded and not always cut off.
  const itimerspec times{as_timespec(settings_.period()), as_timespec(settings_.period() / 2)};
  system_call(SYS_timer_settime, timer, 0, &times, 0);
  return timer;
}

void Timers::add_own_thread() { add_thread(own_thread()); }

// Returns minus the error number if the thread needs a timer and gets none.
int Timers::add_thread(pid_t thread) {
  if (!is_running_ || !settings_.per_thread || thread == watcher_) return 0;
  ThreadTimer* end = thread_timers_ + thread_count_;
  ThreadTimer* place =
      std::ranges::lower_bound(thread_timers_, end, thread, {}, &ThreadTimer::thread);
  if (place != end && place->thread == thread) {
    place->is_alive = true;
    return 0;
  }
  const int timer = thread_count_ < std::size(thread_timers_) ? create(thread) : -EAGAIN;
  if (timer < 0) return timer;
  std::move_backward(place, end, end + 1);
  *place = {thread, timer, true};
  ++thread_count_;
  return 0;
}

// Returns false once the watcher is all that keeps the process alive.
bool Timers::follow_threads() {
  for (ThreadTimer& one : std::span(thread_timers_, thread_count_)) one.is_alive = false;
  size_t threads = 0;
  const bool is_listed = for_each_thread([&](pid_t thread) {
    add_thread(thread);
    ++threads;
  });
  if (!is_listed) return true;
  for (const ThreadTimer& one : std::span(thread_timers_, std::exchange(thread_count_, 0))) {
    if (one.is_alive) {
      thread_timers_[thread_count_++] = one;
    } else {
      system_call(SYS_timer_delete, one.timer);
    }
  }
  // A main thread that has ended stays listed, but has no program.
  char letter = 0;
  return threads > 2 ||
         system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &letter, 1) != -ENOENT;
}

void Timers::start_watcher() {
  bool had_watcher = false;
  Exclusive::run([&] { had_watcher = std::exchange(has_watcher_, true); });
  if (had_watcher) return;
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t watcher{};
  if (pthread_create(&watcher, nullptr, watch, this) == 0) pthread_detach(watcher);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void* Timers::watch(void* timers) {
  Timers& self = *static_cast<Timers*>(timers);
  pthread_setname_np(pthread_self(), "libprofiler");
  Exclusive::run([&] { self.watcher_ = own_thread(); });
  for (bool is_needed = true; is_needed;) {
    const timespec pause = as_timespec(10'000'000);
    system_call(SYS_nanosleep, &pause, 0);
    Exclusive::run([&] { is_needed = self.follow_threads(); });
  }
  return nullptr;
}

}  // namespace tally::profiler

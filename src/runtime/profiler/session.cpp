#include "runtime/profiler/session.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "recording/cpu_profile.h"
#include "runtime/profiler/code_map.h"
#include "runtime/profiler/exclusive.h"
#include "runtime/profiler/own_stack.h"
#include "runtime/profiler/timers.h"
#include "runtime/sandbox_watch.h"

extern "C" [[gnu::visibility("hidden")]] void tally_profiler_handler(int, siginfo_t*, void*);

namespace tally::profiler {
namespace {

constexpr size_t deepest_stack = 1024;

// All zeros, and with nothing to construct or destroy, so it works before and after main.
// It changes only inside Exclusive::run.
constinit struct Session {
  std::atomic<int64_t> owner;  // the process, while a profile runs
  Settings settings;
  ProfilerOptions options{};
  int signal = 0;
  LongText name;
  LongText path;  // absolute, since the program may change its folder
  bool is_shared = false;
  time_t start_time = 0;
  uint64_t interrupts = 0;
  uint64_t samples = 0;
  ProfileFile file;
  CodeMap code;
  Timers timers;
} session;

// Says why if the result is minus an error number.
bool succeeded(int64_t result, std::string_view action) {
  if (result == 0) return true;
  const char* cause = strerrordesc_np(static_cast<int>(-result));
  LongText message;
  message << "libprofiler: " << session.name.view() << ": cannot " << action << ": "
          << (cause != nullptr ? cause : "unknown error") << "\n";
  write_fully(2, message.view());
  return false;
}

// A process keeps its id across an exec, so even a name with the id may be taken.
void add_process_to_path(LongText& path) {
  const auto process = static_cast<uint64_t>(system_call(SYS_getpid));
  path << "_" << process;
  const LongText first = path;
  for (uint64_t number = 2; system_call(SYS_faccessat, AT_FDCWD, path.c_str(), F_OK) == 0;
       ++number) {
    (path = first) << "_" << number;
  }
}

bool open_file() {
  LongText path = session.path;
  if (session.is_shared) add_process_to_path(path);
  if (!succeeded(session.file.open(path.view(), session.settings.period() / 1000), "write"))
    return false;
  session.code.clear();
  if (session.settings.wall_time) session.file.add_line(cpu_profile::wall_time_line);
  return true;
}

void end_timers() {
  session.timers.stop();
  session.owner = 0;
}

void record(const ucontext_t& context, uint64_t count) {
  // A forked child gets its file only now, since most are gone or have exec'd before a sample.
  if (!session.file.is_open() && !open_file()) return end_timers();
  uint64_t frames[deepest_stack + 1];
  auto [depth, reached_root, at_switch] =
      walk_own_stack(registers_of(context), {frames, deepest_stack});
  session.code.translate({frames, depth}, session.file);
  for (size_t caller = 1; caller < depth; ++caller) ++frames[caller];  // to the return address
  if (!reached_root) frames[depth++] = cpu_profile::cut_stack_address;
  if (frames[0] == 0) return;  // readers would take it for the end
  session.file.add_sample({frames, depth}, count);
  session.samples += count;
  ++session.interrupts;
}

// CPU timers fire only on the kernel's tick. Counting the overruns keeps the total time true.
extern "C" void tally_profiler_on_tick(int /*number*/, siginfo_t* signal, void* context) {
  if (!session.timers.sent(*signal) || session.owner == 0) return;
  if (session.options.filter_in_thread != nullptr) {
    ProfilerOptions options{};
    Exclusive::run([&] { options = session.options; });
    const int saved_errno = errno;
    const bool is_wanted = options.filter_in_thread == nullptr ||
                           options.filter_in_thread(options.filter_in_thread_arg) != 0;
    errno = saved_errno;
    if (!is_wanted) return;
  }
  Exclusive::run([&] {
    if (session.owner == 0) return;
    record(*static_cast<const ucontext_t*>(context), 1 + static_cast<uint64_t>(signal->si_overrun));
  });
}

bool take_signal(int number, bool even_if_used) {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0) return false;
  const bool is_free =
      action.sa_handler == SIG_DFL || action.sa_sigaction == tally_profiler_handler;
  if (!is_free && !even_if_used) return false;
  action.sa_sigaction = tally_profiler_handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  session.signal = number;
  return sigaction(number, &action, nullptr) == 0;
}

// SIGURG comes first because it is harmless without a handler, debuggers pass it on quietly, and it
// leaves SIGPROF to the program.
bool take_some_signal() {
  // The C library's calls are best avoided, since the program may have sandboxed itself by now.
  uint64_t kept[4] = {};  // the handler comes first
  system_call(SYS_rt_sigaction, session.signal, 0, kept, sizeof *kept);
  if (kept[0] == reinterpret_cast<uint64_t>(&tally_profiler_handler)) return true;
  if (session.settings.signal != 0) return take_signal(session.settings.signal, true);
  if (take_signal(SIGURG, false) || take_signal(SIGPROF, false)) return true;
  for (int number = SIGRTMAX - 1; number >= SIGRTMIN; --number) {
    if (take_signal(number, false)) return true;
  }
  return false;
}

bool start_timers() {
  timespec now{};  // not from the C library, whose calls a sanitizer takes over
  system_call(SYS_clock_gettime, CLOCK_REALTIME, &now);
  session.start_time = now.tv_sec;
  session.samples = session.interrupts = 0;
  if (!succeeded(session.timers.start(session.settings, session.signal), "start a timer"))
    return false;
  session.owner = system_call(SYS_getpid);
  return true;
}

void name_file(std::string_view name) {
  session.name.clear() << name;
  session.path.clear();
  char folder[PATH_MAX];
  if (!name.starts_with('/') && system_call(SYS_getcwd, folder, sizeof folder) > 0 &&
      folder[0] == '/') {
    session.path << folder << "/";
  }
  session.path << name;
}

void close_file() {
  LongText text;
  session.file.add_line((text << cpu_profile::interrupts_line << session.interrupts).view());
  text.clear() << "PROFILE: interrupts/evictions/bytes = " << session.interrupts << "/0/"
               << session.file.used() << "\n";
  if (!succeeded(session.file.close(), "write")) return;
  if (session.samples > 10 && session.interrupts * 10 < session.samples * 9) {
    text << "PROFILE: " << session.settings.frequency * session.interrupts / session.samples
         << " Hz achieved of " << session.settings.frequency
         << " asked; each interrupt counts for the samples that were due\n";
  }
  write_fully(2, text.view());
}

bool may_sample() { return session.owner != 0 || session.settings.toggle_signal != 0; }

void continue_in_child() {
  Exclusive::unlock_after_fork();
  Exclusive::run([] {
    session.file.abandon();
    session.timers.abandon();
    if (session.owner.exchange(0) == 0) return;
    session.is_shared = true;
    start_timers();
  });
  if (session.owner != 0 && session.settings.per_thread) session.timers.start_watcher();
}

}  // namespace

const Settings& prepare() {
  static constinit std::atomic<bool> is_prepared;
  bool is_first = false;
  Exclusive::run([&] {
    is_first = !is_prepared.exchange(true);
    if (!is_first) return;
    session.settings = Settings::from_environment();
    LoadedObject::index_static_program();
    SandboxWatch<may_sample>::start();
  });
  if (is_first) pthread_atfork(nullptr, nullptr, continue_in_child);
  if (session.settings.per_thread) session.timers.start_watcher();
  return session.settings;
}

bool start(std::string_view name, const ProfilerOptions& options, bool shared) {
  bool has_started = false;
  Exclusive::run([&] {
    if (session.owner != 0) return;
    name_file(name);
    session.options = options;
    session.is_shared = shared;
    has_started = succeeded(take_some_signal() ? 0 : -EBUSY, "start a timer") && start_timers() &&
                  (shared || open_file());
    if (!has_started) end_timers();
  });
  return has_started;
}

// The check of the owner also keeps a child of vfork or clone from ending its parent's profile.
bool is_running() { return session.owner == system_call(SYS_getpid); }

void stop() {
  Exclusive::run([] {
    if (!is_running()) return;
    end_timers();
    if (session.file.is_open()) close_file();
  });
}

void flush() {
  Exclusive::run([] {
    if (is_running() && session.file.is_open()) succeeded(session.file.flush(), "write");
  });
}

void describe(ProfilerState& state) {
  state = {};
  Exclusive::run([&] {
    if (!is_running()) return;
    state.enabled = 1;
    state.start_time = session.start_time;
    state.samples_gathered = static_cast<int>(std::min<uint64_t>(session.samples, INT_MAX));
    copy_text(state.profile_name, sizeof state.profile_name, session.name.view());
  });
}

void register_thread() {
  Exclusive::run([] { session.timers.add_own_thread(); });
}

}  // namespace tally::profiler

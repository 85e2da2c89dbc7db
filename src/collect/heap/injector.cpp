#include "collect/heap/injector.h"

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/installation.h"
#include "base/signals.h"
#include "collect/heap/process_memory.h"
#include "collect/shared_memory.h"
#include "freestanding/system.h"
#include "processor/thread_state.h"

namespace tally {
namespace {

struct TraceStop {
  static constexpr int at_system_call = SIGTRAP | 0x80;

  pid_t thread = 0;
  int code = 0;

  int signal_to_pass() const { return code < at_system_call ? code : 0; }
};

// Of this thread's one tracee. If that has ended, the news is left for its parent.
std::optional<TraceStop> next_stop() {
  siginfo_t news{};
  const int waited = TEMP_FAILURE_RETRY(
      waitid(P_ALL, 0, &news, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD));
  if (waited != 0 || news.si_code != CLD_TRAPPED) return std::nullopt;
  const TraceStop stop{news.si_pid, news.si_status};
  waitid(P_PID, stop.thread, &news, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
  return stop;
}

std::optional<TraceStop> run_to_next_stop(pid_t thread, long signal = 0) {
  ptrace(PTRACE_SYSCALL, thread, nullptr, signal);
  return next_stop();
}

void set_mask_of(pid_t thread, uint64_t mask) {
  ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

// Has a stopped process make system calls, and then puts it back as it was.
class RemoteCalls {
public:
  RemoteCalls(pid_t process, const ProcessMemory& memory) : process_(process), memory_(memory) {
    const auto state = processor::ThreadState::read(process);
    if (!state) fail("it was killed");
    saved = *state;
    entry = saved.values()[processor::program_counter];
    code_ = memory.read(entry, processor::system_call_code().size());
    memory.write(entry, processor::system_call_code());
  }
  RemoteCalls(const RemoteCalls&) = delete;
  RemoteCalls& operator=(const RemoteCalls&) = delete;
  ~RemoteCalls() {
    try {
      memory_.write(entry, code_);
      saved.write(process_);
    } catch (const Error&) {
      return;  // it was killed
    }
  }

  // An inherited seccomp filter lets these through; see freestanding/sandbox.h.
  int64_t call(long number, std::array<uint64_t, 6> arguments) const {
    constexpr uint64_t mark = freestanding::own_call_mark;
    arguments[number == SYS_mmap ? 4 : 5] |= number == SYS_mmap ? mark << 32 : mark;
    processor::ThreadState state = saved;
    state.prepare_system_call(number);
    for (unsigned index = 0; index < arguments.size(); ++index)
      state.set_argument(index, arguments[index]);
    state.write(process_);
    long signal = 0;
    for (int stops = 0; stops < 2;) {
      const std::optional<TraceStop> stop = run_to_next_stop(process_, signal);
      if (!stop) fail("it was killed");
      signal = stop->signal_to_pass();
      stops += stop->code == TraceStop::at_system_call ? 1 : 0;
    }
    return processor::ThreadState::read(process_).value_or(state).result();
  }

  processor::ThreadState saved;
  uint64_t entry = 0;

private:
  pid_t process_;
  const ProcessMemory& memory_;
  std::string code_;
};

}  // namespace

Injector::Injector(std::string session_path)
    : session_path_(std::move(session_path)),
      recorder_(installed_path("libexec/tally/tally-heap-recorder")) {
  const std::string_view bytes = recorder_.bytes_at(recorder_.segments().at(0).p_vaddr);
  if (bytes.size() < sizeof image_) fail("{}: it is damaged", recorder_.path());
  std::memcpy(&image_, bytes.data(), sizeof image_);
}

// Any signal but the exec's own would stop it while tally waits for the exec.
int Injector::ask_to_be_traced() {
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) return errno;
  freestanding::set_signal_mask(~(uint64_t{1} << (SIGTRAP - 1)));
  return 0;
}

void Injector::start_child(const std::string& program) {
  const freestanding::SignalsHeld held;
  const std::optional<TraceStop> stop = next_stop();
  if (!stop) return;
  ptrace(PTRACE_SETOPTIONS, stop->thread, nullptr, PTRACE_O_TRACESYSGOOD);
  inject_and_detach(stop->thread, program, held.mask);
}

void Injector::follow_exec(pid_t thread, const std::string& program,
                           const std::function<void()>& resume) {
  const BlockedSignals for_the_main_thread;
  std::thread([=, self = shared_from_this()] {
    self->trace_through_exec(thread, program, resume);
  }).detach();
}

void Injector::trace_through_exec(pid_t thread, const std::string& program,
                                  const std::function<void()>& resume) {
  if (ptrace(PTRACE_SEIZE, thread, nullptr, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0) {
    note_unrecorded(program, fmt::format("ptrace was refused ({})", std::strerror(errno)));
    return resume();
  }
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  std::optional<TraceStop> stop = next_stop();
  resume();
  constexpr int most_stops = 1000;  // the C library may refuse an exec by itself
  bool is_in_exec = false;
  bool has_executed = false;
  for (int stops = 0; stop; ++stops) {
    has_executed |= stop->code >> 8 == PTRACE_EVENT_EXEC;
    if (stop->code == TraceStop::at_system_call) {
      uint64_t mask = 0;
      if (has_executed && ptrace(PTRACE_GETSIGMASK, stop->thread, sizeof mask, &mask) == 0)
        return inject_and_detach(stop->thread, program, mask);
      if (is_in_exec || stops > most_stops) break;
      const auto state = processor::ThreadState::read(stop->thread);
      is_in_exec =
          state && (state->system_call() == SYS_execve || state->system_call() == SYS_execveat);
    }
    stop = run_to_next_stop(stop->thread, stop->signal_to_pass());
  }
  if (stop) ptrace(PTRACE_DETACH, stop->thread, nullptr, nullptr);
}

void Injector::inject_and_detach(pid_t process, const std::string& program, uint64_t signal_mask) {
  set_mask_of(process, freestanding::all_signals);
  try {
    inject(process);
  } catch (const Error& error) {
    note_unrecorded(program, error.what());
  }
  set_mask_of(process, signal_mask);
  ptrace(PTRACE_DETACH, process, nullptr, nullptr);
}

void Injector::inject(pid_t process) const {
  if (!ElfFile::try_open(fmt::format("/proc/{}/exe", process)))
    fail("it is not a readable 64-bit program");
  const ProcessMemory memory(process);
  RemoteCalls remote(process, memory);
  for (const Elf64_Phdr& segment : recorder_.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    const uint64_t access = PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : PROT_WRITE);
    const int64_t address = remote.call(SYS_mmap, {segment.p_vaddr, segment.p_memsz, access,
                                                   MAP_PRIVATE | MAP_ANONYMOUS, UINT32_MAX});
    if (static_cast<uint64_t>(address) != segment.p_vaddr)
      fail("there is no room for the recorder in its address space");
    memory.write(segment.p_vaddr, recorder_.bytes_at(segment.p_vaddr));
  }
  heap::StartBlock start{remote.entry};
  copy_into(start.session_path, session_path_);
  memory.write(image_.start_block, &start, sizeof start);
  const uint64_t path = image_.start_block + offsetof(heap::StartBlock, session_path);
  if (remote.call(SYS_faccessat, {static_cast<uint64_t>(AT_FDCWD), path, R_OK | W_OK}) != 0)
    fail("its process can no longer reach tally through /proc");
  remote.saved.set_program_counter(recorder_.header().e_entry);
}

void Injector::note_unrecorded(const std::string& program, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  warnings_.insert(fmt::format("{} ran natively and was not recorded: {}", program, cause));
}

std::set<std::string> Injector::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

bool grants_privileges(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()) ||
         (geteuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace tally

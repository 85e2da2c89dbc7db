// The end of a process. Its runtimes keep blocks, such as stdio's buffers, that they free only when
// asked. Asking could flush a stream or trip another thread, so it is done in a copy of the process
// that has no descriptors.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "freestanding/file.h"
#include "runtime/heap/ledger.h"
#include "runtime/heap/modules.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

namespace tally::heap {
namespace {

uint64_t own_peak_resident() {
  uint64_t kilobytes = 0;
  OpenFile("/proc/self/status").for_each_line([&](const Text& line) {
    const char* value = after_prefix(line.c_str(), "VmHWM:");
    if (value == nullptr) return;
    while (*value == ' ' || *value == '\t') ++value;
    kilobytes = take_number(value);
  });
  return kilobytes * 1024;
}

// A lock that another thread held is held for ever here, so there is a time limit.
void cut_off_from_the_world() {
  system_call(SYS_prctl, PR_SET_DUMPABLE, 0);
  if (system_call(SYS_close_range, 0, UINT32_MAX, 0) != 0) {
    rlimit descriptors{};
    system_call(SYS_getrlimit, RLIMIT_NOFILE, &descriptors);
    for (rlim_t number = 0; number < descriptors.rlim_cur; ++number) system_call(SYS_close, number);
  }
  const uint64_t default_action[4] = {};
  system_call(SYS_rt_sigaction, SIGALRM, default_action, 0, sizeof(uint64_t));
  const itimerval limit{.it_value = {.tv_sec = 2}};
  system_call(SYS_setitimer, ITIMER_REAL, &limit, 0);
  set_signal_mask(~(uint64_t{1} << (SIGALRM - 1)));
}

}  // namespace

bool Ledger::run_clean_up() {
  const auto set_inheritance = [this](int for_tables, int for_ledger) {
    window_.advise(for_tables);
    blocks_.advise(for_tables);
    system_call(SYS_madvise, this, sizeof *this, for_ledger);
  };
  set_inheritance(MADV_DOFORK, MADV_KEEPONFORK);
  const int64_t copy = system_call(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);  // it sends no SIGCHLD
  if (copy == 0) {
    cleaning_ = this;
    serial_ = 0;
    cut_off_from_the_world();
    run_clean_ups();
    system_call(SYS_exit_group, 0);
  }
  set_inheritance(MADV_DONTFORK, MADV_WIPEONFORK);
  int status = 1;
  if (copy > 0) system_call(SYS_wait4, copy, &status, __WALL, 0);
  window_.claim(0);  // to map what the copy has added
  return status == 0;
}

void Ledger::close(Thread& thread) {
  Process& own = process();
  if (session().is_closed) return;
  const SignalsHeld held;
  const Lock lock(thread);
  review();
  window_.keep_rows<Cleaned>(own.cleaned, [](const Cleaned&) { return false; });
  own.end_time = std::max(session_time(), own.now);
  own.peak_resident = own_peak_resident();
  own.ending = own.heap.live == 0 || run_clean_up() ? Ending::cleaned : Ending::not_cleaned;
  // Other threads may still allocate for a moment. If the process lives longer, its exec failed.
  constexpr uint64_t grace = 200'000'000;
  next_review_ = session_time() + grace;
}

void Ledger::cleaned(uint64_t address) {
  if (const uint32_t index = blocks_.unlink(blocks_.link_to(address)))
    window_.append(process().cleaned, Cleaned{blocks_[index].size, blocks_[index].site});
}

}  // namespace tally::heap

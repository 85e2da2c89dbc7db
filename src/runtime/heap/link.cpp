#include "runtime/heap/link.h"

#include <linux/futex.h>

#include "freestanding/file.h"

namespace tally::heap {
namespace {

constexpr size_t first_window_size = 64 << 10;

// A forked child may have lost the right to open tally's memory, so it makes a second mapping of
// the session's first page, and walks that through the file. Returns 0 on failure.
uint64_t map_page_at(uint64_t offset) {
  int64_t page = system_call(SYS_mremap, session_address, 0, page_size, MREMAP_MAYMOVE);
  if (is_error(page)) return 0;
  system_call(SYS_munlock, page, page_size);
  for (uint64_t step = offset; offset > 0 && step > 0;) {
    const int64_t longer =
        system_call(SYS_mremap, page, page_size, step + page_size, MREMAP_MAYMOVE);
    if (is_error(longer)) {
      step = align_down(step / 2, page_size);
      continue;
    }
    system_call(SYS_munmap, longer, step);
    page = longer + static_cast<int64_t>(step);
    offset -= step;
    step = std::min(step, offset);
  }
  if (offset != 0) system_call(SYS_munmap, page, page_size);
  return offset == 0 ? page : 0;
}

bool map_window(size_t number) {
  const uint64_t page = map_page_at(session().offset_of_window(number));
  if (page == 0 || is_error(system_call(SYS_mremap, page, page_size, first_window_size,
                                        MREMAP_MAYMOVE | MREMAP_FIXED, window_address)))
    return false;
  system_call(SYS_madvise, window_address, first_window_size, MADV_DONTFORK);
  return true;
}

void describe_process(bool is_forked) {
  Process& own = process();
  own.used = align_up(sizeof(Process), unit);
  own.step_shift = first_step_shift;
  own.now = own.start_time = session_time();
  own.pid = static_cast<int32_t>(system_call(SYS_getpid));
  own.parent_pid = static_cast<int32_t>(system_call(SYS_getppid));
  own.has_foreign_pid = is_in_foreign_namespace();
  own.is_forked = is_forked;
  own.birth = ++session().births;
  own.command_size = OpenFile("/proc/self/cmdline").read(own.command, sizeof own.command);
}

}  // namespace

bool attach_to_session(const char* path) {
  const OpenFile file(path, O_RDWR);
  const int64_t address =
      system_call(SYS_mmap, session_address, sizeof(Session), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  if (is_error(address)) return false;
  system_call(SYS_madvise, address, sizeof(Session), MADV_DONTDUMP);
  return static_cast<uint64_t>(address) == session_address;
}

bool is_tally_gone() {
  return session().is_closed || system_call(SYS_kill, session().tally_pid, 0) == -ESRCH;
}

bool is_in_foreign_namespace() {
  struct stat status {};
  if (get_status("/proc/self/ns/pid", status) == 0) return status.st_ino != session().pid_namespace;
  return system_call(SYS_kill, session().tally_pid, 0) == -ESRCH;
}

Question::Question(Request request) {
  if (is_in_foreign_namespace()) return;
  for (; !is_tally_gone(); sleep_for_a_moment()) {
    for (Mailbox& mailbox : session().mailboxes) {
      Mailbox::State expected = Mailbox::unused;
      if (!mailbox.state.compare_exchange_strong(expected, Mailbox::being_filled)) continue;
      mailbox_ = &mailbox;
      mailbox.pid = static_cast<int32_t>(system_call(SYS_getpid));
      mailbox.tid = static_cast<int32_t>(system_call(SYS_gettid));
      mailbox.request = request;
      return;
    }
  }
}

Question::~Question() {
  if (mailbox_ != nullptr) mailbox_->state = Mailbox::unused;
}

bool Question::ask() {
  mailbox_->state = Mailbox::asked;
  ++session().doorbell;
  system_call(SYS_futex, &session().doorbell, FUTEX_WAKE, 1);
  const timespec patience{.tv_nsec = 100'000'000};
  for (Mailbox::State state{}; (state = mailbox_->state) != Mailbox::answered;) {
    const int64_t result = system_call(SYS_futex, &mailbox_->state, FUTEX_WAIT, state, &patience);
    if (result != 0 && result != -EAGAIN && is_tally_gone()) return false;
  }
  return true;
}

bool Window::open(bool is_forked) {
  Session& shared = session();
  if (shared.is_closed) return false;
  for (size_t number = 0; number < shared.window_count; ++number) {
    Session::WindowState expected = Session::unused;
    if (!shared.windows[number].compare_exchange_strong(expected, Session::being_opened)) continue;
    const bool is_mapped = map_window(number);
    if (is_mapped) describe_process(is_forked);
    shared.windows[number] = is_mapped ? Session::in_use : Session::unused;
    mapped_ = first_window_size;
    if (is_mapped) return true;
    break;
  }
  shared.problems |= no_window;
  return false;
}

Ref Window::claim(size_t bytes) {
  const uint64_t start = process().used;
  const uint64_t end = start + align_up(bytes, unit);
  if (end > mapped_ && !grow(end)) {
    session().problems |= out_of_memory;
    return 0;
  }
  process().used = end;
  return static_cast<Ref>(start / unit);
}

bool Window::grow(size_t size) {
  constexpr size_t longest_step = 1 << 20;
  const SignalsHeld held;
  system_call(SYS_munlock, window_address, mapped_);  // locked, it could not pass RLIMIT_MEMLOCK
  for (const size_t step : {std::min(mapped_, longest_step), size_t{0}}) {
    const size_t wanted = align_up(std::max(size, mapped_ + step), page_size);
    if (wanted > session().window_size ||
        is_error(system_call(SYS_mremap, window_address, mapped_, wanted, 0)))
      continue;
    populate(pointer(window_address + mapped_), wanted - mapped_);
    mapped_ = wanted;
    return true;
  }
  return false;
}

}  // namespace tally::heap

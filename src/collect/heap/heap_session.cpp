#include "collect/heap/heap_session.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "collect/clock.h"
#include "collect/perf/proc_files.h"
#include "processor/in_process.h"

namespace tally {
namespace {

constexpr uint64_t largest_window = uint64_t{8} << 30;
constexpr uint64_t smallest_window = 1 << 20;
static_assert(sizeof(heap::Session) <= smallest_window);

Mapped<heap::Session> map_session(const Descriptor& file) {
  if (size_of_memory(file) < sizeof(heap::Session))
    fail("the hard limit on file sizes is too low to save a profile (see ulimit -H -f)");
  return std::static_pointer_cast<heap::Session>(map_memory(file, 0, sizeof(heap::Session)));
}

// Good to a part in ten thousand.
uint64_t measure_tick_length() {
  constexpr useconds_t pause = 300;
  const TickReading start = TickReading::now();
  usleep(pause);
  return static_cast<uint64_t>(std::ldexp(start.nanoseconds_per_tick_since(), 32));
}

}  // namespace

HeapSession::HeapSession(bool counts_time_in_bytes)
    : file_(create_sparse_memory(heap::memory_name, largest_window * (heap::most_windows + 1))),
      header_(map_session(file_)) {
  heap::Session& session = *header_;
  // Under a limit on file sizes, a few large windows serve better than many small ones.
  constexpr uint64_t fewest_windows = 16;
  const uint64_t size = size_of_memory(file_);
  session.window_size =
      std::clamp(std::bit_floor(size / fewest_windows), smallest_window, largest_window);
  session.window_count = std::max<uint64_t>(size / session.window_size, 1) - 1;
  session.tally_pid = getpid();
  struct stat status {};
  if (stat("/proc/self/ns/pid", &status) == 0) session.pid_namespace = status.st_ino;
  session.tick_length = counts_time_in_bytes ? 0 : measure_tick_length();
  session.first_tick = processor::read_ticks();
}

std::string HeapSession::path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
}

uint64_t HeapSession::now() const { return header_->nanoseconds_at(processor::read_ticks()); }

Mapped<heap::Process> HeapSession::map_process(size_t window) const {
  return std::static_pointer_cast<heap::Process>(
      map_memory(file_, header_->offset_of_window(window), sizeof(heap::Process)));
}

std::pair<Mapped<void>, std::string_view> HeapSession::map_window(size_t window) const {
  const uint64_t size =
      std::clamp(map_process(window)->used, sizeof(heap::Process), header_->window_size);
  const Mapped<void> memory = map_memory(file_, header_->offset_of_window(window), size);
  return {memory, {static_cast<const char*>(memory.get()), size}};
}

// A process that was stopped or killed may hold its lock for ever, and then changes nothing.
std::string HeapSession::copy_window(size_t window) const {
  constexpr uint64_t patience = 500'000'000;
  const Mapped<heap::Process> process = map_process(window);
  bool is_locked = false;
  for (const uint64_t start = monotonic_time();
       !is_locked && monotonic_time() < start + patience;) {
    uint32_t holder = 0;
    is_locked = process->lock.compare_exchange_strong(holder, heap::Process::locked_by_tally);
  }
  const std::shared_ptr<void> unlock(nullptr, [&](void*) {
    if (is_locked) process->lock = 0;
  });
  const auto [memory, bytes] = map_window(window);
  return std::string(bytes);
}

void HeapSession::free_window(size_t window) const {
  free_memory(file_, header_->offset_of_window(window), header_->window_size);
  header_->windows[window] = heap::Session::unused;
}

void ring_doorbell(heap::Session& session) {
  ++session.doorbell;
  futex_wake(&session.doorbell);
}

void answer(heap::Mailbox& mailbox) {
  mailbox.state = heap::Mailbox::answered;
  futex_wake(&mailbox.state);
}

std::string text_of(const heap::Mailbox& mailbox) {
  return {mailbox.text, strnlen(mailbox.text, sizeof mailbox.text)};
}

bool request_heap_snapshot(pid_t process, const std::string& path) {
  using heap::Mailbox;
  const Descriptor file = open_memory_of_ancestor(process, heap::memory_name);
  if (!file) return false;
  const Mapped<heap::Session> session = map_session(file);
  const auto wait_a_moment = [&](const Mailbox& mailbox, Mailbox::State state) {
    if (session->is_closed || has_process_ended(session->tally_pid))
      fail("process {}: it ended before the snapshot was taken", process);
    futex_wait(&mailbox.state, state, 20);
  };
  Mailbox& mailbox = session->mailboxes[std::size(session->mailboxes) - 1];
  for (auto state = Mailbox::unused;
       !mailbox.state.compare_exchange_strong(state, Mailbox::being_filled);
       state = Mailbox::unused) {
    wait_a_moment(mailbox, state);
  }
  mailbox.request = heap::Request::snapshot;
  mailbox.pid = getpid();
  copy_into(mailbox.text, path);
  mailbox.state = Mailbox::asked;
  ring_doorbell(*session);
  for (Mailbox::State state{}; (state = mailbox.state) != Mailbox::answered;)
    wait_a_moment(mailbox, state);
  const std::string error = text_of(mailbox);
  mailbox.state = Mailbox::unused;
  if (!error.empty()) throw Error(error);
  return true;
}

}  // namespace tally

#include "collect/heap/heap.h"

#include <cstring>

#include "base/child.h"
#include "collect/clock.h"
#include "collect/heap/heap_books.h"
#include "collect/heap/heap_session.h"
#include "collect/heap/injector.h"
#include "collect/machine_support.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

constexpr std::pair<heap::Problem, const char*> recorder_problems[] = {
    {heap::no_window,
     "a process was not recorded: too many ran at once, or a limit left no room (see ulimit -H -f "
     "and -v)"},
    {heap::out_of_memory,
     "the recorder itself ran out of memory, so some blocks lack their stack or were never seen to "
     "be freed"},
    {heap::exec_out_of_reach,
     "a program that was executed in another pid namespace ran natively and was not recorded"},
};
constexpr std::string_view privileged = "it is setuid or setgid, and would lose its privileges";

// Serves the recorders' requests, and keeps the books, for one run.
class HeapRun {
public:
  explicit HeapRun(const HeapOptions& options) : options_(options) {}

  Collected run() {
    const std::string path = find_program(options_.command.at(0));
    const bool is_privileged = grants_privileges(path);
    const Child program(
        path, options_.command,
        [&] { session_->tracing_error = is_privileged ? 0 : Injector::ask_to_be_traced(); },
        [this] { ring_doorbell(*session_.header()); });
    if (is_privileged) {
      injector_->note_unrecorded(path, privileged);
    } else if (const int error = session_->tracing_error; error != 0) {
      injector_->note_unrecorded(path,
                                 fmt::format("ptrace was refused ({})", std::strerror(error)));
    } else {
      injector_->start_child(path);
    }
    Ticker patrols(10);
    while (true) {
      const uint32_t rings = session_->doorbell;
      if (program.has_ended()) return finish(program.wait());
      serve_requests();
      book_ended_processes(patrols.is_due());
      futex_wait(&session_->doorbell, rings, static_cast<int>(patrols.period() / 1'000'000));
    }
  }

private:
  struct OpenWindow {
    Mapped<heap::Process> process;
    uint64_t peak_resident = 0;
    bool was_replaced = false;  // by an exec
  };

  void serve_requests() {
    for (heap::Mailbox& mailbox : session_->mailboxes) {
      auto asked = heap::Mailbox::asked;
      if (!mailbox.state.compare_exchange_strong(asked, heap::Mailbox::being_served)) continue;
      switch (mailbox.request) {
        case heap::Request::follow_exec:
          if (follow_exec(mailbox)) continue;
          break;
        case heap::Request::list_modules:
          modules_.list_modules(mailbox);
          break;
        case heap::Request::describe_frame:
          modules_.describe_frame(mailbox);
          break;
        case heap::Request::snapshot:
          take_snapshot(mailbox);
          break;
      }
      answer(mailbox);
    }
  }

  // Returns whether the answer will come later.
  bool follow_exec(heap::Mailbox& mailbox) {
    if (!options_.follows_exec) return false;
    const std::string name = text_of(mailbox);
    const auto folder = static_cast<int>(mailbox.numbers[0]);
    const std::string start = name.starts_with('/') ? "root"
                              : folder == AT_FDCWD  ? "cwd"
                                                    : fmt::format("fd/{}", folder);
    if (grants_privileges(
            fmt::format("/proc/{}/{}{}{}", mailbox.tid, start, name.empty() ? "" : "/", name))) {
      injector_->note_unrecorded(name, privileged);
      return false;
    }
    injector_->follow_exec(mailbox.tid, name,
                           [&mailbox, kept = session_.header()] { answer(mailbox); });
    return true;
  }

  void find_new_windows() {
    for (size_t number = 0; number < std::min<size_t>(session_->window_count, heap::most_windows);
         ++number) {
      if (session_->windows[number] != heap::Session::in_use || windows_.contains(number)) continue;
      const Mapped<heap::Process> process = session_.map_process(number);
      OpenWindow added{process};
      for (auto& [other_number, other] : windows_) {
        if (other.process->pid != process->pid || process->has_foreign_pid ||
            other.process->has_foreign_pid)
          continue;
        (other.process->birth < process->birth ? other : added).was_replaced = true;
      }
      windows_[number] = std::move(added);
    }
  }

  static bool has_ended(const OpenWindow& window) {
    return window.was_replaced ||
           (!window.process->has_foreign_pid && has_process_ended(window.process->pid));
  }

  void book(size_t number, const OpenWindow& window, bool is_running) {
    const HeapBooks::Observed observed{session_.now(), window.peak_resident, is_running};
    if (is_running) return books_.add(session_.copy_window(number), observed);
    const auto [memory, bytes] = session_.map_window(number);
    books_.add(bytes, observed);
    session_.free_window(number);
  }

  // One that has said that it is ending is looked at often, and the others only on a patrol.
  void book_ended_processes(bool is_patrol) {
    find_new_windows();
    for (auto entry = windows_.begin(); entry != windows_.end();) {
      auto& [number, window] = *entry;
      const bool is_due = is_patrol || window.process->ending != heap::Ending::unknown;
      if (is_due && has_ended(window)) {
        book(number, window, false);
        entry = windows_.erase(entry);
        continue;
      }
      if (is_patrol) watch_memory(window);
      ++entry;
    }
    for (heap::Mailbox& mailbox : session_->mailboxes) {
      const bool is_abandoned =
          is_patrol && mailbox.state == heap::Mailbox::answered && has_process_ended(mailbox.pid);
      if (is_abandoned) mailbox.state = heap::Mailbox::unused;
    }
  }

  // A process that is killed cannot tell.
  static void watch_memory(OpenWindow& window) {
    if (window.process->has_foreign_pid) return;
    window.peak_resident =
        std::max(window.peak_resident, peak_resident_bytes_of(window.process->pid));
  }

  void take_snapshot(heap::Mailbox& mailbox) {
    try {
      if (!options_.on_snapshot) fail("this kind of run takes no snapshots");
      book_ended_processes(true);
      HeapBooks so_far = books_;
      for (const auto& [number, window] : windows_)
        so_far.add(session_.copy_window(number), {session_.now(), window.peak_resident, true});
      Collected snapshot = with_warnings(std::move(so_far).finish());
      snapshot.profile.runs.begin()->notes.emplace_back(
          "this is a snapshot, so leaked_bytes is what was live at that moment");
      options_.on_snapshot(snapshot, text_of(mailbox));
      copy_into(mailbox.text, "");
    } catch (const Error& error) {
      copy_into(mailbox.text, error.what());
    }
  }

  Collected with_warnings(Collected result) const {
    for (const std::set<std::string>& more : {injector_->warnings(), modules_.warnings()})
      result.warnings.insert(result.warnings.end(), more.begin(), more.end());
    for (const auto& [problem, note] : recorder_problems) {
      if ((session_->problems & problem) != 0) result.warnings.emplace_back(note);
    }
    return result;
  }

  Collected finish(ExitStatus status) {
    session_->is_closed = true;
    find_new_windows();
    size_t survivors = 0;
    for (const auto& [number, window] : windows_) {
      const bool is_running = !has_ended(window);
      survivors += is_running && window.process->ending == heap::Ending::unknown ? 1 : 0;
      book(number, window, is_running);
    }
    Collected result = with_warnings(std::move(books_).finish());
    result.status = status;
    if (survivors != 0) {
      result.warnings.push_back(
          fmt::format("{} of the program's descendants outlived it; they go on running, and what "
                      "they still held counts as leaked",
                      survivors));
    }
    return result;
  }

  const HeapOptions& options_;
  const HeapSession session_{options_.clock == HeapClock::bytes};
  const std::shared_ptr<Injector> injector_ = std::make_shared<Injector>(session_.path());
  HeapModules modules_{injector_->hook_routine(), options_.pools};
  HeapBooks books_{modules_, options_.clock};
  std::map<size_t, OpenWindow> windows_;
};

}  // namespace

Collected record_heap(const HeapOptions& options) {
  require_x86_64("recording the heap",
                 "'tally sample -e page-faults' shows who touches new memory");
  return HeapRun(options).run();
}

}  // namespace tally

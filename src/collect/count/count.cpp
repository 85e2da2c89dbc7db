#include "collect/count/count.h"

#include <chrono>

#include "base/error.h"
#include "collect/count/count_events.h"
#include "collect/count/count_profile.h"
#include "collect/count/launch.h"
#include "collect/count/live_threads.h"
#include "collect/heap_pages.h"
#include "collect/machine_support.h"
#include "collect/perf/proc_files.h"
#include "profile/numbers.h"

namespace tally {

using namespace recording;

namespace {

constexpr std::pair<Problem, const char*> problem_notes[] = {
    {counters_full,
     "a process ran more code than the counters can hold, and the rest of its run was not counted"},
    {call_stack_full,
     "calls were nested too deeply to follow, so some inclusive costs are too low"},
    {unknown_instruction,
     "the program got SIGILL for an instruction that is invalid or that the engine cannot run"},
    {single_stepping, "the program set the trap flag, which the engine ignored"},
    {unbalanced_regions,
     "regions were unbalanced: one was ended that was not the innermost open one"},
    {engine_failed,
     "a fault happened in the engine's own code, perhaps after a stray write by the program"},
    {short_of_addresses,
     "the program was refused memory or a thread, perhaps because the engine takes its share of "
     "the "
     "hard limit (see ulimit -H -v and -d)"},
    {file_limit_too_low,
     "the program ran natively and was not counted: the counters need a huge sparse file, which "
     "the "
     "hard limit on file sizes forbids (see ulimit -H -f; a soft limit does no harm)"},
    {address_limit_too_low,
     "the program ran natively and was not counted: the hard limit on memory leaves the engine no "
     "room (see ulimit -H -v and -d; a soft limit does no harm)"},
    {data_tables_full,
     "there were more objects, or more pairs of an instruction and a member, than the tables hold, "
     "so some accesses, and all that are pushes or pops, count as [other]"},
};

}  // namespace

// Serves the engine's requests, and keeps the books, for one run.
class CountRun {
public:
  explicit CountRun(const CountOptions& options) : options_(options) {}

  Collected run() { return finish(serve(launch_engine(session_, options_.command))); }

private:
  friend CountSeries;

  ExitStatus serve(const Child& program) {
    constexpr std::chrono::milliseconds patrol_interval(100);
    auto next_patrol = std::chrono::steady_clock::now() + patrol_interval;
    while (true) {
      const uint32_t rings = session_->doorbell;
      if (program.has_ended()) return program.wait();
      const bool patrols = std::chrono::steady_clock::now() >= next_patrol;
      if (patrols) next_patrol = std::chrono::steady_clock::now() + patrol_interval;
      threads_.refresh(patrols);
      serve_requests();
      book_ended_threads();
      session_.wait_for_doorbell(rings, patrol_interval.count());
    }
  }

  void serve_requests() {
    for (LiveThread& thread : threads_.all()) {
      Mailbox& mailbox = thread.slab->mailbox;
      switch (mailbox.request) {
        case Request::describe_file:
          mapped_files_.insert(text_of(mailbox));
          modules_.describe_file(*thread.slab);
          break;
        case Request::zero_costs:
          zero(thread.process());
          break;
        case Request::dump_costs:
          dump(thread);
          break;
        default:
          if (!serve_data_request(thread)) continue;
      }
      answer(mailbox);
    }
    if (session_->snapshot.request == Request::snapshot) take_snapshot();
  }

  bool serve_data_request(const LiveThread& thread) const {
    DataCatalogue* const data = modules_.data();
    Mailbox& mailbox = thread.slab->mailbox;
    switch (data != nullptr ? mailbox.request.load() : Request::none) {
      case Request::name_file:
        data->name_file(mailbox);
        return true;
      case Request::name_blocks:
        data->name_blocks(mailbox, thread.log->index());
        return true;
      case Request::describe_object:
        data->describe_object(mailbox);
        return true;
      default:
        return false;
    }
  }

  void book_live_threads_of(ProcessKey process) {
    for (LiveThread& thread : threads_.all()) {
      if (thread.process() == process) ledger_.add(threads_.read(thread, true));
    }
  }

  void zero(ProcessKey process) {
    book_live_threads_of(process);
    ledger_.zero(process);
  }

  void dump(const LiveThread& thread) {
    book_live_threads_of(thread.process());
    if (!options_.on_part) return ledger_.mark_dumped(thread.process());
    std::string trigger = text_of(thread.slab->mailbox);
    if (const Slot function = thread.slab->mailbox.numbers[0]; function != 0) {
      trigger += modules_.function_name(thread.log->index().entry_of(function));
    }
    emit_part(thread.slab->pid, trigger);
  }

  void emit_part(uint32_t pid, const std::string& trigger) {
    Collected part = make_count_profile(ledger_.take(pid), options_, modules_, names_, {});
    options_.on_part(part, pid, trigger);
  }

  void take_snapshot() {
    Mailbox& mailbox = session_->snapshot;
    try {
      if (!options_.on_snapshot) fail("this kind of run takes no snapshots");
      std::vector<Account> accounts = ledger_.accounts();
      for (LiveThread& thread : threads_.all()) {
        if (Account account = threads_.read(thread); !account.costs.self.empty())
          accounts.push_back(std::move(account));
      }
      std::vector<std::string> notes = gather_warnings();
      notes.emplace_back(
          "this is a snapshot: the counts of a thread that was busy were taken over a moment, not "
          "at one instant");
      Collected snapshot =
          make_count_profile(std::move(accounts), options_, modules_, names_, std::move(notes));
      options_.on_snapshot(snapshot, text_of(mailbox));
      set_text(mailbox, "");
    } catch (const Error& error) {
      set_text(mailbox, error.what());
    }
    answer(mailbox);
  }

  void book(LiveThread& thread) {
    const Mailbox& mailbox = thread.slab->mailbox;
    if (mailbox.request == Request::ran_natively) {
      warnings_.insert(fmt::format("{} ran natively and was not counted: {}", text_of(mailbox),
                                   describe_obstacle(static_cast<Obstacle>(mailbox.numbers[0]))));
    }
    if (mailbox.request == Request::replaced && !thread.slab->has_foreign_pids) {
      pids_between_programs_.insert(thread.slab->pid);
    } else {
      pids_between_programs_.erase(thread.slab->pid);
    }
    ledger_.add(threads_.read(thread));
    if (options_.on_part && thread.slab->pid != 0) pids_without_last_part_.insert(thread.slab->pid);
  }

  void book_ended_threads() {
    for (LiveThread& thread : threads_.all()) {
      if (thread.has_ended) book(thread);
    }
    threads_.drop_ended();
    std::erase_if(pids_without_last_part_, [&](uint32_t pid) {
      const bool has_ended = has_process_ended(static_cast<pid_t>(pid));
      const bool is_booked =
          has_ended && std::ranges::none_of(threads_.all(), [&](const LiveThread& thread) {
            return thread.slab->pid == pid;
          });
      if (is_booked) emit_part(pid, "");
      return is_booked;
    });
  }

  std::vector<std::string> gather_warnings() const {
    std::vector<std::string> notes(warnings_.begin(), warnings_.end());
    for (const auto& [problem, note] : problem_notes) {
      if ((session_->problems & problem) != 0) notes.emplace_back(note);
    }
    if (const DataCatalogue* data = modules_.data())
      notes.insert(notes.end(), data->warnings().begin(), data->warnings().end());
    for (const std::string& glob : modules_.unmatched_globs()) {
      notes.push_back(
          fmt::format("no function matches '{}'; it may be inlined, stripped or misspelt", glob));
    }
    return notes;
  }

  Collected finish(ExitStatus status) {
    check_launch(session_, options_);
    prefer_huge_pages_for_heap();
    threads_.refresh(false);
    std::set<uint32_t> survivors;
    for (LiveThread& thread : threads_.all()) {
      const ThreadSlab& slab = *thread.slab;
      const bool has_gone_on =
          thread.has_ended || slab.is_finished != 0 || slab.mailbox.request == Request::replaced;
      if (!has_gone_on && slab.pid != 0 && !slab.has_foreign_pids &&
          !has_process_ended(static_cast<pid_t>(slab.pid)))
        survivors.insert(slab.pid);
      book(thread);
    }
    for (const uint32_t pid : pids_between_programs_) {
      if (!has_process_ended(static_cast<pid_t>(pid))) survivors.insert(pid);
    }
    if (!survivors.empty()) {
      warnings_.insert(
          fmt::format("{} of the program's descendants outlived it; they go on running, and are "
                      "counted only up to its end",
                      survivors.size()));
    }
    for (const uint32_t pid : pids_without_last_part_) emit_part(pid, "");
    std::vector<std::string> notes;
    const auto note_summed = [&](uint64_t count, std::string_view noun, std::string_view how) {
      if (count == 0) return;
      notes.push_back(fmt::format("to bound memory, {} {} summed {}", counted(count, noun),
                                  count == 1 ? "is" : "are", how));
    };
    note_summed(ledger_.summed_threads(), "thread", "as 'other threads'");
    note_summed(ledger_.summed_processes(), "process", "by program, with pid 0");
    Collected result =
        make_count_profile(ledger_.take(), options_, modules_, names_, std::move(notes));
    result.status = status;
    result.mapped_files = mapped_files_;
    result.warnings = gather_warnings();
    return result;
  }

  const CountOptions& options_;
  const SharedSession session_{CountEvents(options_).engine_settings()};
  CountedModules modules_{session_, options_.triggers};
  SharedNames names_;
  LiveThreads threads_{session_, modules_, names_};
  Ledger ledger_{!options_.on_part};
  std::set<std::string> warnings_;
  std::set<std::string> mapped_files_;
  std::set<uint32_t> pids_without_last_part_;
  std::set<uint32_t> pids_between_programs_;  // after an exec, until the new program shows
};

Collected count_program(const CountOptions& options) {
  require_translator();
  return CountRun(options).run();
}

CountSeries::CountSeries(const CountOptions& options) : run_(std::make_unique<CountRun>(options)) {}
CountSeries::~CountSeries() = default;

std::pair<ExitStatus, ThreadCosts> CountSeries::run(const std::vector<std::string>& command,
                                                    const std::function<void()>& prepare) {
  const uint32_t first_extent = run_->session_->extent_count;
  const ExitStatus status = run_->serve(launch_engine(run_->session_, command, prepare));
  check_launch(run_->session_, run_->options_);
  run_->threads_.refresh(true);
  run_->book_ended_threads();
  for (LiveThread& survivor : run_->threads_.all())
    run_->ledger_.add(run_->threads_.read(survivor));
  ThreadCosts costs;
  for (const Account& account : run_->ledger_.take()) {
    const bool is_of_earlier_run = account.process.pid != 0 && account.process.log < first_extent;
    if (!is_of_earlier_run) costs.add(account.costs);
  }
  return {status, std::move(costs)};
}

BenchControl& CountSeries::control() { return run_->session_->bench; }

const Table<Region>& CountSeries::regions() const { return run_->names_.regions(); }

Collected CountSeries::profile_of(Account account) const {
  std::vector<Account> accounts;
  accounts.push_back(std::move(account));
  return make_count_profile(std::move(accounts), run_->options_, run_->modules_, run_->names_, {});
}

Collected CountSeries::finish() const {
  return {.warnings = run_->gather_warnings(), .mapped_files = run_->mapped_files_};
}

}  // namespace tally

#include "collect/sample/sampler.h"

#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/event_names.h"
#include "collect/perf/proc_files.h"
#include "collect/sample/perf_sampler.h"
#include "collect/sample/ptrace_sampler.h"
#include "processor/processor.h"

namespace tally {
namespace {

constexpr uint64_t highest_frequency = 100'000;  // the kernel's timer goes no faster

void check_subject(const SampleOptions& options) {
  if (options.process != 0 && (options.whole_system || !options.command.empty())) {
    fail("-p samples a running process, so it takes neither -a nor a program");
  }
  if (options.process == 0 && !options.whole_system && options.command.empty()) {
    fail("nothing to sample: give -- PROGRAM, -p PID or -a");
  }
  if (!options.cgroup.empty() && !options.whole_system) fail("--cgroup limits -a, so it needs -a");
  if (options.process != 0) {
    check_attachable(options.process);
    const auto process = static_cast<uint64_t>(process_of(static_cast<pid_t>(options.process)));
    if (process != options.process) {
      fail("{} is a thread; give its process, -p {}", options.process, process);
    }
  }
}

void check_settings(const SampleOptions& options, const EventRecipe& event) {
  if (options.frequency == 0 || options.frequency > highest_frequency) {
    fail("-F {}: the rate must be from 1 to {}", options.frequency, with_commas(highest_frequency));
  }
  if (!(options.duration >= 0 && options.duration < 1e9)) {
    fail("--duration {}: not a number of seconds", options.duration);
  }
  if (options.stack_copy < 64 || options.stack_copy > SampleOptions::largest_stack_copy) {
    fail("--stack-size {}: it must be from 64 to {} bytes", options.stack_copy,
         with_commas(SampleOptions::largest_stack_copy));
  }
  if (event.terms.size() != 1) {
    fail("{}: not one counter on this processor, so it cannot be sampled", options.event);
  }
  if (event.is_time() && options.period != 0) fail("--period is for -e; -F sets the clock's rate");
  if (options.wall && (options.whole_system || !event.is_time())) {
    fail("--wall follows the time of one program, so it takes neither -a nor -e");
  }
}

// Why ptrace must stand in for perf events, or nothing if it need not.
std::optional<std::string> reason_for_ptrace(const SampleOptions& options,
                                             const EventRecipe& event) {
  const bool needs_perf = !event.is_time() || options.kernel_stacks || options.whole_system;
  if (options.method == SampleOptions::Method::ptrace) {
    if (needs_perf) fail("-a, -e and --kernel need perf events, not --sampler ptrace");
    return "as asked";
  }
  if (needs_perf || options.method == SampleOptions::Method::perf) return std::nullopt;
  if (perf_events_are_allowed()) return std::nullopt;
  return explain_perf_refusal(errno);
}

Run describe_run(const SampleOptions& options, const Event& event) {
  Run run{.collector = "sample", .command = options.command};
  if (options.process != 0) run.command = command_of(static_cast<pid_t>(options.process));
  run.settings["event"] = options.wall ? "wall_time" : event.name;
  if (options.period != 0) {
    run.settings["period"] = std::to_string(options.period);
  } else {
    run.settings["frequency"] = std::to_string(options.frequency);
  }
  return run;
}

}  // namespace

Collected sample(const SampleOptions& options) {
  const EventRecipe event = parse_event(options.event.empty() ? "cpu-clock" : options.event);
  check_settings(options, event);
  check_subject(options);
  const std::optional<std::string> why_ptrace = reason_for_ptrace(options, event);

  Collected result;
  Event measured = profile_event(event, Accuracy::sampled);
  if (event.is_time()) measured.name = "cpu_time";
  const RunId run = result.profile.runs.add(describe_run(options, measured));
  Subject subject(options.command, static_cast<pid_t>(options.process),
                  static_cast<uint64_t>(options.duration * 1e9));
  Recorder recorder(result.profile, run, measured, options);
  if (why_ptrace) {
    sample_with_ptrace(options, subject, recorder);
  } else {
    sample_with_perf(options, event, subject, recorder);
  }
  result.status = subject.finish();

  if (!options.whole_system) recorder.count_threads();
  std::vector<std::string>& notes = result.profile.runs[run].notes;
  recorder.summary().used_ptrace = why_ptrace.has_value();
  notes = describe(recorder.summary(), options);
  if (why_ptrace) {
    notes.push_back(fmt::format("sampled with ptrace in place of perf events ({})", *why_ptrace));
    if (processor::own_machine == processor::Machine::aarch64) {
      notes.emplace_back("on AArch64, ptrace may end a wait with EINTR, or cut a transfer short");
    }
  }
  result.naming = recorder.finish(options.all_lines);
  result.mapped_files = recorder.processes().mapped_files();
  return result;
}

}  // namespace tally

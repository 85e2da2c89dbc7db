#include "collect/sample/sampling_summary.h"

#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

std::string percent_of(uint64_t part, uint64_t whole) {
  if (part == 0 || whole == 0) return "";
  return fmt::format(" ({:.1f}%)", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string describe_rate(const SamplingSummary& summary, const SampleOptions& options) {
  const auto seconds =
      static_cast<double>(summary.cpu_time - summary.unattributed_kernel_time) / 1e9;
  const auto samples = static_cast<double>(summary.running_samples + summary.idle_samples);
  const std::string achieved =
      fmt::format("{:.0f} Hz achieved", seconds > 0 ? samples / seconds : 0);
  if (options.period != 0) {
    return fmt::format("{} at a period of {}", achieved, with_commas(options.period));
  }
  return fmt::format("{} of {} asked", achieved, options.frequency);
}

}  // namespace

std::vector<std::string> describe(const SamplingSummary& summary, const SampleOptions& options) {
  const uint64_t samples = summary.running_samples + summary.waiting_samples;
  std::vector<std::string> notes = {
      fmt::format("{}; lost samples: {}{}; cut stacks: {}{}; unattributed kernel time: {:.0f} ms{}",
                  describe_rate(summary, options), with_commas(summary.lost_samples),
                  percent_of(summary.lost_samples, samples + summary.lost_samples),
                  with_commas(summary.cut_stacks), percent_of(summary.cut_stacks, samples),
                  static_cast<double>(summary.unattributed_kernel_time) / 1e6,
                  percent_of(summary.unattributed_kernel_time, summary.cpu_time))};
  if (summary.threads > 1 && summary.sampled_threads < summary.threads) {
    notes[0] += fmt::format("; threads never seen running: {} of {}",
                            with_commas(summary.threads - summary.sampled_threads),
                            with_commas(summary.threads));
  }
  const auto note_if = [&](bool holds, std::string note) {
    if (holds) notes.push_back(std::move(note));
  };
  if (summary.counted_events) {
    notes.push_back(fmt::format("the samples stand for {} events, of {} counted",
                                with_commas(summary.sampled_weight),
                                with_commas(*summary.counted_events)));
  }
  note_if(samples == 0,
          "no samples: it hardly ran, or is set-user-ID; raise -F, or see its waits with --wall");
  note_if(summary.lost_samples * 100 > samples,
          "samples came faster than they were read; take fewer, or lower --stack-size");
  const uint64_t sampled_time = summary.cpu_time - summary.unattributed_kernel_time;
  const auto note_shortfall = [&](uint64_t covered, uint64_t whole, std::string_view of_what) {
    const uint64_t tolerance = std::max(whole / 10, 5'000'000'000 / options.frequency);
    note_if(
        covered + tolerance < whole,
        fmt::format("the samples cover only {:.0f} ms of {:.0f} ms {}",
                    static_cast<double>(covered) / 1e6, static_cast<double>(whole) / 1e6, of_what));
  };
  if (!summary.counted_events && !options.whole_system) {
    note_shortfall(summary.sampled_weight, sampled_time,
                   summary.used_ptrace
                       ? "of CPU time, as when threads stop running before tally gets a CPU"
                       : "of CPU time, as when threads end before their next sample; raise -F");
  }
  note_shortfall(summary.sampled_weight + summary.unattributed_kernel_time + summary.waiting_time,
                 summary.thread_time,
                 "that the threads lived, as when they wake or end before tally looks");
  note_if(summary.used_ptrace && samples > 20 &&
              summary.running_samples * 1'500'000'000 / options.frequency < sampled_time,
          "tally often had to wait for a CPU, so the time in system calls is uncertain");
  const bool has_many_cuts =
      !summary.used_ptrace && summary.cut_stacks * 20 > samples && summary.cut_stacks > 5;
  note_if(has_many_cuts,
          fmt::format("cut stacks are deeper than the {} bytes copied, or lack unwind tables; {}",
                      with_commas(summary.stack_copy),
                      summary.stack_copy + 8 <= options.stack_copy
                          ? "a higher 'ulimit -l' allows more"
                          : "--sampler ptrace reads any depth"));
  note_if(summary.was_throttled, "the kernel lowered the rate (kernel.perf_event_max_sample_rate)");
  note_if(summary.lost_mappings,
          "records of new processes and libraries were lost, so some frames may be misplaced");
  for (const std::string& cores : summary.unsampled_cores) {
    notes.push_back(fmt::format(
        "what ran on the cores of {} is not sampled, since they do not count the event", cores));
  }
  note_if(summary.may_miss_threads, "threads that started while tally attached may be missing");
  note_if(summary.hidden_threads > 0,
          fmt::format("the waits of {} threads are missing, since /proc would not show them; run "
                      "as root, or lower kernel.yama.ptrace_scope",
                      summary.hidden_threads));
  return notes;
}

}  // namespace tally

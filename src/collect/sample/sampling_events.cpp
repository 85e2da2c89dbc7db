#include "collect/sample/sampling_events.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "base/error.h"
#include "collect/perf/proc_files.h"
#include "collect/sample/cgroup.h"
#include "collect/sample/perf_records.h"
#include "processor/thread_state.h"

namespace tally {
namespace {

constexpr size_t kibibyte = 1024;
constexpr size_t mebibyte = 1024 * kibibyte;
constexpr uint64_t format_with_lost = 1U << 4;  // PERF_FORMAT_LOST, which older headers lack

perf_event_attr shared_attributes(const SampleOptions& options) {
  perf_event_attr attributes{};
  attributes.disabled = attributes.exclude_hv = 1;
  attributes.inherit = !options.whole_system;
  attributes.enable_on_exec = !options.whole_system && !options.command.empty();
  attributes.sample_type = record_identity;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

perf_event_attr attributes_of_changes(const SampleOptions& options) {
  perf_event_attr attributes = shared_attributes(options);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = 1;
  attributes.mmap = attributes.mmap2 = attributes.build_id = 1;
  attributes.comm = attributes.comm_exec = attributes.task = 1;
  return attributes;
}

perf_event_attr attributes_of_samples(const SampleOptions& options, const EventRecipe& event) {
  perf_event_attr attributes = shared_attributes(options);
  event.terms.front().code.apply_to(attributes);
  if (options.period != 0 || event.is_time()) {
    attributes.sample_period =
        options.period != 0 ? options.period : 1'000'000'000 / options.frequency;
  } else {
    attributes.freq = 1;
    attributes.sample_freq = options.frequency;
    attributes.sample_type |= PERF_SAMPLE_PERIOD;
  }
  attributes.exclude_callchain_kernel = !options.kernel_stacks;
  attributes.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = processor::sampled_register_mask();
  attributes.sample_stack_user = static_cast<uint32_t>(options.stack_copy & ~uint64_t{7});
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | format_with_lost;
  return attributes;
}

}  // namespace

SamplingEvents::SamplingEvents(const SampleOptions& options, const EventRecipe& event)
    : options_(options),
      attributes_(attributes_of_samples(options, event)),
      change_attributes_(attributes_of_changes(options)) {
  const Descriptor cgroup = options.cgroup.empty() ? Descriptor() : open_cgroup(options.cgroup);
  PerfTarget target{.cpu = cpus_.front(), .cgroup = cgroup.get()};
  if (options.whole_system) target.thread = PerfTarget::every_thread;
  choose_counters(event, target);
  open_buffers();
  if (options.process != 0) {
    attach(static_cast<pid_t>(options.process));
  } else {
    open_on(target);
  }
}

perf_event_attr SamplingEvents::attributes_for(const Counter& counter) const {
  perf_event_attr attributes = attributes_;
  attributes.type = counter.code.type;
  attributes.config = counter.code.config;
  attributes.precise_ip = counter.precision;
  return attributes;
}

void SamplingEvents::choose_counters(const EventRecipe& event, PerfTarget target) {
  if (is_top_down(event))
    fail("{}: top-down events can be counted, but not sampled", event.spelling);
  constexpr uint8_t best_precision = 3;
  const bool is_on_cores = is_for_cores(event.terms[0].code);
  const uint8_t precision = !is_on_cores                 ? 0
                            : event.wants_best_precision ? best_precision
                                                         : event.precision;
  for (const KernelGroup& group : kernel_groups_of({&event, 1})) {
    Counter counter{group.cores, group.codes[0], precision};
    const auto cpu = std::ranges::find_if(cpus_, [&](int one) { return counter.serves(one); });
    if (group.helpers > 0 || cpu == cpus_.end()) continue;
    target.cpu = *cpu;
    const int error = settle_attributes(event, counter, target);
    const bool is_absent = error == ENOENT || error == EINVAL || error == EOPNOTSUPP;
    if (error != 0 && !(is_absent && group.cores != nullptr)) refuse(error);
    if (error == 0) counters_.push_back(counter);
  }
  if (counters_.empty()) refuse(ENOENT);
}

// Gives up, one by one, what this kernel or user cannot have and the profile can do without.
// Returns the errno of a refusal that remains.
int SamplingEvents::settle_attributes(const EventRecipe& event, Counter& counter,
                                      PerfTarget target) {
  const bool needs_kernel =
      options_.kernel_stacks || event.mode_is_chosen || event.happens_only_in_kernel();
  const uint8_t wanted = std::exchange(counter.precision, 0);
  const perf_event_attr before = attributes_;
  while (!PerfEvent::open(attributes_for(counter), target)) {
    const int error = errno;
    const bool is_denied = error == EACCES || error == EPERM;
    if (error == EINVAL && (attributes_.read_format & format_with_lost) != 0) {
      attributes_.read_format &= ~format_with_lost;
    } else if (is_denied && !attributes_.exclude_kernel && !needs_kernel) {
      attributes_.exclude_kernel = 1;
    } else {
      attributes_.read_format = before.read_format;
      return error;
    }
  }
  if ((attributes_.read_format & format_with_lost) == 0) change_attributes_.build_id = 0;
  counter.precision = wanted;
  while (counter.precision > 0 && !PerfEvent::open(attributes_for(counter), target))
    --counter.precision;
  if (counter.precision < wanted && !event.wants_best_precision) {
    fail("cannot sample {}: this machine cannot be that precise with it; :P asks for its best",
         event.spelling);
  }
  return 0;
}

std::vector<std::string> SamplingEvents::unsampled_cores() const {
  std::vector<std::string> names;
  if (counters_[0].cores == nullptr) return names;
  for (const CoreKind& kind : core_kinds()) {
    if (std::ranges::count(counters_, &kind, &Counter::cores) == 0) names.push_back(kind.name);
  }
  return names;
}

// A sample takes the room of a full stack copy, however little was copied. The buffers should hold
// a sixteenth of a second, but they take time to set up, and a user may lock only so much memory.
void SamplingEvents::open_buffers() {
  const size_t wanted = std::bit_ceil(options_.frequency * options_.stack_copy / 16);
  const size_t share = std::bit_floor(wanted * std::min<size_t>(cpus_.size(), 8) / cpus_.size());
  for (size_t size = std::clamp(share, mebibyte, 64 * mebibyte); size >= 128 * kibibyte;
       size /= 2) {
    if (!open_buffers(size, std::clamp<size_t>(size / 16, getpagesize(), 256 * kibibyte))) continue;
    const auto eighth = static_cast<uint32_t>(size / 8);
    attributes_.sample_stack_user = std::min(attributes_.sample_stack_user, eighth);
    return;
  }
  fail(
      "cannot lock memory for the samples; raise 'ulimit -l' or kernel.perf_event_mlock_kb, or "
      "use --sampler ptrace");
}

bool SamplingEvents::open_buffers(size_t sample_bytes, size_t change_bytes) {
  sample_buffers_.clear();
  change_buffers_.clear();
  for (const int cpu : cpus_) {
    auto samples = RingBuffer::open(cpu, sample_bytes, sample_bytes / 4);
    auto changes = samples ? RingBuffer::open(cpu, change_bytes, 1) : std::nullopt;
    if (!samples || !changes) return false;
    sample_buffers_.push_back(std::move(*samples));
    change_buffers_.push_back(std::move(*changes));
  }
  return true;
}

void SamplingEvents::open_on(PerfTarget target) {
  for (size_t index = 0; index < cpus_.size(); ++index) {
    target.cpu = cpus_[index];
    const auto add = [&](const perf_event_attr& attributes, const RingBuffer& buffer,
                         std::vector<PerfEvent>& events) {
      auto event = PerfEvent::open(attributes, target);
      if (!event && errno == ESRCH) return false;  // the thread has just ended
      if (!event) refuse(errno);
      buffer.receive_from(*event);
      events.push_back(std::move(*event));
      return true;
    };
    if (!add(change_attributes_, change_buffers_[index], change_events_)) return;
    for (const Counter& counter : counters_) {
      if (!counter.serves(target.cpu)) continue;
      if (!add(attributes_for(counter), sample_buffers_[index], sample_events_)) return;
    }
  }
}

// A thread that starts meanwhile may or may not have inherited the events. Opening them on it could
// sample it twice, so this starts afresh.
void SamplingEvents::attach(pid_t process) {
  for (int tries_left = 3; tries_left > 0; --tries_left) {
    sample_events_.clear();
    change_events_.clear();
    std::vector<pid_t> threads = threads_of(process);
    std::ranges::sort(threads);
    for (const pid_t thread : threads) open_on({.thread = thread});
    may_miss_threads_ = !std::ranges::all_of(threads_of(process), [&](pid_t thread) {
      return std::ranges::binary_search(threads, thread);
    });
    if (!may_miss_threads_) break;
  }
  if (sample_events_.empty()) refuse(ESRCH);
}

void SamplingEvents::refuse(int error) const {
  std::string subject = options_.event.empty() ? "the CPU clock" : options_.event;
  if (options_.process != 0) subject += fmt::format(" in process {}", options_.process);
  if (options_.whole_system) {
    subject += " in " + (options_.cgroup.empty() ? "the whole system" : options_.cgroup);
  } else if (options_.kernel_stacks) {
    subject += " with kernel stacks";
  }
  fail("cannot sample {}: {}", subject, explain_perf_refusal(error));
}

void SamplingEvents::start() const {
  if (attributes_.enable_on_exec) return;
  for (const PerfEvent& event : change_events_) event.enable();
  for (const PerfEvent& event : sample_events_) event.enable();
}

SamplingEvents::Totals SamplingEvents::stop() const {
  Totals totals;
  for (const PerfEvent& event : sample_events_) {
    event.disable();
    uint64_t words[3] = {};
    event.read(words);
    totals.count += words[0];
    totals.cpu_time += words[1];
    totals.lost_samples += words[2];
  }
  return totals;
}

}  // namespace tally

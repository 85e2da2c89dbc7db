#include "collect/sample/perf_sampler.h"

#include <algorithm>
#include <queue>
#include <unordered_set>

#include "collect/perf/proc_files.h"
#include "collect/perf/ring_buffer.h"
#include "collect/sample/cgroup.h"
#include "collect/sample/perf_records.h"
#include "collect/sample/sampling_events.h"
#include "collect/sample/stack_memory.h"
#include "collect/sample/wait_sampler.h"

namespace tally {
namespace {

constexpr uint64_t shortest_pause = 1'000'000;
constexpr uint64_t longest_pause = 64 * shortest_pause;

class PerfSampler {
public:
  PerfSampler(const SampleOptions& options, const EventRecipe& event, Subject& subject,
              Recorder& recorder)
      : options_(options),
        event_(event),
        subject_(subject),
        recorder_(recorder),
        processes_(recorder.processes()),
        events_(options, event) {}

  void run() {
    start();
    ask_for_prompt_wakeups();
    std::vector<pollfd> ready;
    for (const auto* buffers : {&events_.sample_buffers(), &events_.change_buffers()}) {
      for (const RingBuffer& buffer : *buffers) ready.push_back({buffer.descriptor(), POLLIN});
    }
    while (subject_.wait_until(next_wake(), ready) && !subject_.has_ended()) {
      if (options_.process != 0) read_status();
      pause_ =
          std::min(2 * pause_, recorder_.follows_a_perf_map() ? 4 * shortest_pause : longest_pause);
      drain();
      if (waits_ && ticker_.is_due()) waits_->tick();
    }
    const SamplingEvents::Totals totals = events_.stop();
    drain();
    if (waits_) waits_->finish();
    summarize(totals);
  }

private:
  void start() {
    events_.start();
    if (options_.whole_system) {
      for (const pid_t process : processes_in_cgroup(options_.cgroup)) {
        processes_.read_mappings(process);
      }
    }
    const pid_t process = process_ = subject_.start();
    if (options_.process != 0) {
      read_status();
      first_status_ = last_status_;
      processes_.read_mappings(process);
    } else if (!options_.whole_system) {
      processes_.launched(process, options_.command);
    }
    if (!options_.wall) return;
    const RunningStacks running = events_.attributes().exclude_kernel
                                      ? RunningStacks::by_trap
                                      : RunningStacks::by_trap_also_in_kernel;
    waits_.emplace(
        recorder_, ticker_.period(), running,
        [this](Task task, const unwind::Registers& at) { return stack_of_sleeper(task, at); });
    for (const pid_t thread : threads_of(process)) waits_->watch({process, thread});
  }

  // The thread may have loaded a library and gone to sleep in it since the last drain, and its
  // stack is kept for the whole sleep.
  std::optional<UserStack> stack_of_sleeper(Task task, const unwind::Registers& registers) {
    LiveStack memory(task.thread);
    const AddressSpace& space = processes_.space_of(task.process);
    UserStack stack = unwind_user_stack(space, registers, memory);
    const auto has_news = [](const RingBuffer& buffer) { return buffer.front().has_value(); };
    const bool is_doubtful = stack.met_unknown_code || space.find(registers.pc()) == nullptr;
    if (is_doubtful && std::ranges::any_of(events_.change_buffers(), has_news)) return std::nullopt;
    return stack;
  }

  // A process that is not our child may be gone by the end.
  void read_status() { last_status_ = status_of(process_).value_or(last_status_); }

  // The part of the process's CPU time since the start that it spent in the kernel.
  double kernel_share() {
    read_status();
    const auto kernel = static_cast<double>(last_status_.kernel_time - first_status_.kernel_time);
    const auto user = static_cast<double>(last_status_.user_time - first_status_.user_time);
    return kernel + user > 0 ? kernel / (kernel + user) : 0;
  }

  uint64_t next_wake() const { return waits_ ? ticker_.next() : monotonic_time() + pause_; }

  // Handles the records of all CPUs in the order of their times. Whatever a record depends on was
  // written before its time, so it is in sight once that time has passed.
  void drain() {
    const uint64_t now = monotonic_time();
    using Waiting = std::pair<uint64_t, RingBuffer*>;
    std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> oldest;
    const auto enqueue = [&](RingBuffer& buffer) {
      const auto header = buffer.front();
      const uint64_t time = header ? time_of_front(buffer, *header) : UINT64_MAX;
      if (time <= now) oldest.emplace(time, &buffer);
    };
    std::ranges::for_each(events_.sample_buffers(), enqueue);
    std::ranges::for_each(events_.change_buffers(), enqueue);
    while (!oldest.empty()) {
      RingBuffer& buffer = *oldest.top().second;
      oldest.pop();
      const perf_event_header header = buffer.front().value_or(perf_event_header{});
      handle(buffer, header);
      buffer.pop(header);
      enqueue(buffer);
    }
  }

  // This copies nothing, where the record wraps around. See record_identity.
  static uint64_t time_of_front(const RingBuffer& buffer, const perf_event_header& header) {
    constexpr size_t word = sizeof(uint64_t);
    return buffer.word(header.type == PERF_RECORD_SAMPLE ? 2 * word : header.size - word);
  }

  void handle(RingBuffer& buffer, const perf_event_header& header) {
    const PerfRecord front{
        header, {"perf event", buffer.bytes(sizeof header, header.size - sizeof header)}};
    switch (header.type) {
      case PERF_RECORD_SAMPLE:
        return on_sample(read_sample(front, events_.attributes()));
      case PERF_RECORD_MMAP2: {
        const MappingRecord record = read_mapping_record(front);
        return processes_.mapped(record.process, record.code);
      }
      case PERF_RECORD_COMM:
        return on_name(read_name_record(front));
      case PERF_RECORD_FORK: {
        const TaskRecord record = read_task_record(front);
        processes_.created(record.parent, record.task);
        if (waits_) waits_->watch_from_birth(record.task, time_of_front(buffer, header));
        return on_new_stack(record.task);
      }
      case PERF_RECORD_EXIT:
        return on_exit(read_task_record(front).task, time_of_front(buffer, header));
      case PERF_RECORD_LOST:
        return on_loss(buffer, read_lost_count(front));
      case PERF_RECORD_THROTTLE:
        recorder_.summary().was_throttled = true;
        return;
      default:
        return;
    }
  }

  void on_sample(const PerfSample& raw) {
    if (raw.task.process == 0 && !raw.registers) {
      ++recorder_.summary().idle_samples;
      return;
    }
    const std::optional<UserStack> stack = user_stack_of(raw);
    recorder_.add({.task = raw.task,
                   .time = raw.time,
                   .weight = raw.period.value_or(events_.attributes().sample_period),
                   .state = raw.in_kernel ? Sample::State::in_kernel : Sample::State::running,
                   .user_stack = stack ? &*stack : nullptr,
                   .kernel_frames = raw.kernel_frames});
  }

  std::optional<UserStack> user_stack_of(const PerfSample& raw) {
    if (!raw.registers) return std::nullopt;
    const AddressSpace& space = processes_.space_of(raw.task.process);
    // In the middle of an exec or an exit the registers are those of a program that is gone.
    if (raw.in_kernel && space.find(raw.registers->pc()) == nullptr) return std::nullopt;
    CopiedStack memory(raw.registers->sp(), raw.stack);
    UserStack stack = unwind_user_stack(space, *raw.registers, memory, raw.linked_returns);

    constexpr size_t rest_of_record = 2048;  // it comes out of the room for the stack
    const bool met_hole =
        stack.is_cut && memory.was_too_short() &&
        raw.stack.size() + rest_of_record < events_.attributes().sample_stack_user;
    if (filled_stacks_.insert(raw.task.thread).second || met_hole) {
      fill_stack_holes(raw.task.thread, raw.registers->sp());
    }
    return stack;
  }

  void on_name(const NameRecord& record) {
    if (!record.is_exec) return processes_.renamed(record.task, record.name);
    processes_.executed(record.task.process, record.name);
    if (waits_) waits_->watch(record.task);
    on_new_stack(record.task);
  }

  // The first sample is awaited eagerly, to fill the stack's holes before they cut many more.
  void on_new_stack(Task task) {
    filled_stacks_.erase(task.thread);
    pause_ = shortest_pause;
  }

  void on_exit(Task task, uint64_t time) {
    processes_.ended(task);
    filled_stacks_.erase(task.thread);
    if (waits_) waits_->forget(task.thread, time);
  }

  void on_loss(const RingBuffer& buffer, uint64_t count) {
    const bool held_samples = std::ranges::any_of(
        events_.sample_buffers(), [&](const RingBuffer& one) { return &one == &buffer; });
    if (held_samples) {
      recorder_.summary().lost_samples += count;
    } else {
      recorder_.summary().lost_mappings = true;
      processes_.read_all_mappings();
    }
  }

  void summarize(const SamplingEvents::Totals& totals) {
    SamplingSummary& summary = recorder_.summary();
    summary.cpu_time = totals.cpu_time;
    summary.lost_samples = std::max(summary.lost_samples, totals.lost_samples);
    summary.stack_copy = events_.attributes().sample_stack_user;
    summary.unsampled_cores = events_.unsampled_cores();
    summary.may_miss_threads = events_.may_miss_threads();
    if (!event_.is_time()) summary.counted_events = totals.count;
    if (!events_.attributes().exclude_kernel) return;
    // The kernel's split of the time is coarse, and what was sampled is known not to be its own.
    const uint64_t sampled = event_.is_time() ? summary.sampled_weight : 0;
    const double in_kernel = static_cast<double>(totals.cpu_time) * kernel_share();
    summary.unattributed_kernel_time = std::min(
        static_cast<uint64_t>(in_kernel), totals.cpu_time - std::min(sampled, totals.cpu_time));
  }

  const SampleOptions& options_;
  const EventRecipe& event_;
  Subject& subject_;
  Recorder& recorder_;
  ProcessTable& processes_;
  SamplingEvents events_;
  Ticker ticker_{options_.frequency};
  std::optional<WaitSampler> waits_;
  std::unordered_set<pid_t> filled_stacks_;
  pid_t process_ = 0;
  ProcessStatus first_status_;
  ProcessStatus last_status_;
  uint64_t pause_ = shortest_pause;
};

}  // namespace

void sample_with_perf(const SampleOptions& options, const EventRecipe& event, Subject& subject,
                      Recorder& recorder) {
  PerfSampler(options, event, subject, recorder).run();
}

}  // namespace tally

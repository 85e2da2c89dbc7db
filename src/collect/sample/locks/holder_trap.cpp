#include "collect/sample/locks/holder_trap.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collect/sample/locks/futex.h"
#include "collect/sample/perf_records.h"
#include "collect/sample/stack_memory.h"
#include "processor/thread_state.h"

namespace tally {
namespace {

// The frames that matter are the innermost, and a small buffer is quick to set up.
constexpr uint32_t trap_stack_copy = 15 * 1024;
constexpr size_t trap_buffer_size = 16 * 1024;

perf_event_attr trap_attributes() {
  perf_event_attr attributes{};
  attributes.disabled = attributes.exclude_hv = attributes.exclude_kernel = 1;
  attributes.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = processor::sampled_register_mask();
  attributes.sample_stack_user = trap_stack_copy;
  return attributes;
}

perf_event_attr watchpoint_on(uint64_t address) {
  perf_event_attr attributes = trap_attributes();
  attributes.type = PERF_TYPE_BREAKPOINT;
  attributes.bp_type = HW_BREAKPOINT_W;
  attributes.bp_addr = address;
  attributes.bp_len = HW_BREAKPOINT_LEN_4;
  attributes.sample_period = 1;
  return attributes;
}

// A timer that may not sample the kernel goes off again and again while the thread is there.
perf_event_attr short_timer(bool may_sample_kernel) {
  perf_event_attr attributes = trap_attributes();
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.exclude_kernel = !may_sample_kernel;
  attributes.sample_period = may_sample_kernel ? 20'000 : 100'000;
  return attributes;
}

bool enable_once(int event) { return ioctl(event, PERF_EVENT_IOC_REFRESH, 1) == 0; }

}  // namespace

std::optional<HolderTrap> HolderTrap::set(Task holder, uint64_t mutex, bool may_sample_kernel) {
  const PerfTarget target{.thread = holder.thread};
  auto watchpoint = PerfEvent::open(watchpoint_on(mutex + MutexState::owner_offset), target);
  if (!watchpoint) return std::nullopt;
  auto buffer =
      RingBuffer::of(std::move(*watchpoint), std::max<size_t>(trap_buffer_size, getpagesize()));
  auto timer = PerfEvent::open(short_timer(may_sample_kernel), target);
  if (!buffer || !timer ||
      ioctl(timer->descriptor(), PERF_EVENT_IOC_SET_OUTPUT, buffer->descriptor()) != 0 ||
      !enable_once(buffer->descriptor()))
    return std::nullopt;
  // Only in this order does a timer's sample before the watchpoint's prove anything.
  const auto state = MutexState::read(holder.thread, mutex);
  if (!state || !state->is_held_by(holder.thread) || !enable_once(timer->descriptor()))
    return std::nullopt;
  return HolderTrap(std::move(*buffer), std::move(*timer));
}

std::optional<HolderTrap::Catch> HolderTrap::check(const AddressSpace& space) {
  const auto header = buffer_.front();
  if (!header || header->type != PERF_RECORD_SAMPLE) return std::nullopt;
  const PerfRecord record{
      *header, {"perf event", buffer_.bytes(sizeof *header, header->size - sizeof *header)}};
  const PerfSample sample = read_sample(record, trap_attributes());
  // The process may have ended since, and its mappings have been forgotten.
  if (!sample.registers || space.find(sample.registers->pc()) == nullptr) return std::nullopt;
  CopiedStack memory(sample.registers->sp(), sample.stack);
  return Catch{unwind_user_stack(space, *sample.registers, memory), sample.period == 1};
}

}  // namespace tally

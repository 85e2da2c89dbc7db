#include "collect/perf/ring_buffer.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <ctime>

#include "base/error.h"

namespace tally {

// An idle event on tally itself owns the memory, so that it outlives any sampled thread.
std::optional<RingBuffer> RingBuffer::open(int cpu, size_t size, size_t wake_after) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.use_clockid = attributes.watermark = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.wakeup_watermark = static_cast<uint32_t>(wake_after);
  auto owner = PerfEvent::open(attributes, {.cpu = cpu});
  return owner ? of(std::move(*owner), size) : std::nullopt;
}

std::optional<RingBuffer> RingBuffer::of(PerfEvent owner, size_t size) {
  // The first page holds the positions of the writer and the reader.
  void* memory = mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
                      owner.descriptor(), 0);
  if (memory == MAP_FAILED) return std::nullopt;
  return RingBuffer(std::move(owner), memory, size);
}

RingBuffer::RingBuffer(PerfEvent owner, void* memory, size_t size)
    : owner_(std::move(owner)),
      control_(static_cast<perf_event_mmap_page*>(memory),
               [size](void* mapped) { munmap(mapped, getpagesize() + size); }),
      data_(static_cast<const char*>(memory) + getpagesize(), size) {}

void RingBuffer::receive_from(const PerfEvent& event) const {
  if (ioctl(event.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, descriptor()) != 0) {
    fail_with_errno("perf event", "attach a buffer");
  }
}

std::optional<perf_event_header> RingBuffer::front() const {
  if (__atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE) == control_->data_tail) return {};
  return std::bit_cast<perf_event_header>(word(0));
}

std::string_view RingBuffer::bytes(size_t offset, size_t size) {
  const std::string_view first = data_.substr((control_->data_tail + offset) % data_.size(), size);
  if (first.size() == size) return first;
  return joined_.assign(first).append(data_.substr(0, size - first.size()));
}

// Records are made of aligned words, so a word never wraps around.
uint64_t RingBuffer::word(size_t offset) const {
  uint64_t value = 0;
  std::memcpy(&value, &data_[(control_->data_tail + offset) & (data_.size() - 1)], sizeof value);
  return value;
}

void RingBuffer::pop(const perf_event_header& header) {
  __atomic_store_n(&control_->data_tail, control_->data_tail + header.size, __ATOMIC_RELEASE);
}

}  // namespace tally

#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "collect/perf/perf_event.h"

namespace tally {

// Where the kernel leaves the records of one CPU's events. Its events must use CLOCK_MONOTONIC.
class RingBuffer {
public:
  // `size` is a power of two. The descriptor turns readable each time `wake_after` bytes have come.
  // Gives nothing, with the cause in errno, if that much memory may not be locked.
  static std::optional<RingBuffer> open(int cpu, size_t size, size_t wake_after);
  // The buffer of one event, which it keeps open.
  static std::optional<RingBuffer> of(PerfEvent owner, size_t size);

  int descriptor() const { return owner_.descriptor(); }
  void receive_from(const PerfEvent& event) const;

  // The header of the oldest record, or nothing if there is none.
  std::optional<perf_event_header> front() const;
  // Bytes of that record, from its header on. They last until the next call.
  std::string_view bytes(size_t offset, size_t size);
  uint64_t word(size_t offset) const;
  void pop(const perf_event_header& header);

private:
  RingBuffer(PerfEvent owner, void* memory, size_t size);

  PerfEvent owner_;
  std::shared_ptr<perf_event_mmap_page> control_;
  std::string_view data_;
  std::string joined_;
};

}  // namespace tally

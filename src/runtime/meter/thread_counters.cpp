#include "runtime/meter/thread_counters.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

#include "runtime/meter/attachment.h"

namespace tally::meter {
namespace {

long lowest_descriptor_for_counters() {
  constexpr rlim_t beyond_select = 1024;
  rlimit limit{};
  system_call(SYS_getrlimit, RLIMIT_NOFILE, &limit);
  return static_cast<long>(limit.rlim_cur / 2 < beyond_select ? limit.rlim_cur / 2 : beyond_select);
}

long open_counter(const CounterCode& code, int leader) {
  perf_event_attr attributes{};
  code.apply_to(attributes);
  attributes.read_format = group_read_format;
  attributes.disabled = leader < 0;
  const long low =
      system_call(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
  if (low < 0) return low;
  const long high = system_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, lowest_descriptor_for_counters());
  system_call(SYS_close, low);
  return high;
}

}  // namespace

bool ThreadCounters::open(const CounterCode* codes, size_t count) {
  tid_ = system_call(SYS_gettid);
  for (count_ = 0; count_ < count; ++count_) {
    const long descriptor = open_counter(codes[count_], count_ == 0 ? -1 : descriptors_[0]);
    if (descriptor < 0) {
      close();
      return false;
    }
    descriptors_[count_] = static_cast<int>(descriptor);
    system_call(SYS_ioctl, descriptor, PERF_EVENT_IOC_ID, &ids_[count_]);
  }
  return count > 0 && system_call(SYS_ioctl, descriptors_[0], PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool ThreadCounters::owns(size_t index) const {
  uint64_t id = 0;
  return system_call(SYS_ioctl, descriptors_[index], PERF_EVENT_IOC_ID, &id) == 0 &&
         id == ids_[index];
}

bool ThreadCounters::read(uint64_t* reading) const {
  const auto size = static_cast<long>(reading_size(count_) * sizeof *reading);
  return count_ > 0 && owns(0) && system_call(SYS_read, descriptors_[0], reading, size) == size;
}

void ThreadCounters::close() {
  while (count_ > 0) {
    if (owns(--count_)) system_call(SYS_close, descriptors_[count_]);
  }
}

void ThreadCounters::push_onto(ThreadCounters*& list) {
  while (
      !__atomic_compare_exchange_n(&list, &next_, this, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
  }
}

void ThreadCounters::close_after_thread(ThreadCounters*& list) {
  const long pid = system_call(SYS_getpid);
  ThreadCounters* taken = __atomic_exchange_n(&list, nullptr, __ATOMIC_ACQ_REL);
  while (taken != nullptr) {
    ThreadCounters& counters = *taken;
    taken = counters.next_;
    if (system_call(SYS_tgkill, pid, counters.tid_, 0) == -ESRCH) {
      counters.close();
    } else {
      counters.push_onto(list);
    }
  }
  push_onto(list);
}

}  // namespace tally::meter

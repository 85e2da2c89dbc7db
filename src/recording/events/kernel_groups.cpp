#include "recording/events/kernel_groups.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "recording/events/pmu_files.h"

namespace tally {
namespace {

constexpr uint64_t slots_config = 0x400;

// They have the event number 0, which means something else to other PMUs.
bool is_on_top_down_pmu(const EventRecipe& event) {
  if (event.terms.size() != 1) return false;
  return std::ranges::any_of(core_pmus(), [&](const CorePmu& pmu) {
    return pmu.has_slots && pmu.type == event.terms[0].code.type;
  });
}

bool is_counted_on(const EventRecipe& event, const CoreKind& kind) {
  return std::ranges::count(event.lacking_cores, kind.type) == 0 &&
         std::ranges::all_of(event.terms,
                             [&](const EventTerm& term) { return kind.takes(term.code); });
}

KernelGroup kernel_group_on(const CoreKind* cores, std::span<const EventRecipe> events) {
  KernelGroup group{.cores = cores};
  const auto add = [&](const CounterCode& code) {
    group.codes.push_back(cores != nullptr ? cores->own(code) : code);
  };
  const auto top_down = std::ranges::find_if(events, is_top_down);
  if (top_down != events.end() && !is_slots(events[0])) {
    CounterCode leader = top_down->terms[0].code;
    leader.config = slots_config;
    add(leader);
    group.helpers = 1;
  }
  for (const EventRecipe& event : events) {
    for (const EventTerm& term : event.terms) add(term.code);
  }
  return group;
}

// Keeps this thread on some cores for as long as it lives, if it may go there.
class VisitToCores {
public:
  explicit VisitToCores(const CoreKind* cores)
      : has_moved_(cores != nullptr && sched_getaffinity(0, sizeof before_, &before_) == 0 &&
                   sched_setaffinity(0, sizeof cores->cpus, &cores->cpus) == 0),
        is_there_(cores == nullptr || has_moved_) {}
  VisitToCores(const VisitToCores&) = delete;
  VisitToCores& operator=(const VisitToCores&) = delete;
  ~VisitToCores() {
    if (has_moved_) sched_setaffinity(0, sizeof before_, &before_);
  }

  bool is_there() const { return is_there_; }

private:
  cpu_set_t before_{};
  bool has_moved_;
  bool is_there_;
};

// The kernel checks a new group only against empty counters. It may also be waiting for its turn.
bool gets_a_turn(int leader, const KernelGroup& group, std::chrono::nanoseconds patience) {
  const VisitToCores visit(group.cores);
  if (!visit.is_there() || ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0) return true;
  std::vector<uint64_t> reply(group.reply_words());
  const auto deadline = std::chrono::steady_clock::now() + 20 * patience;
  while (read(leader, reply.data(), reply.size() * sizeof reply[0]) > 0) {
    const GroupHeader header{reply[0], reply[1], reply[2]};
    if (header.time_running > 0) return true;
    const bool has_waited = std::chrono::nanoseconds(header.time_enabled) > patience;
    if (has_waited || std::chrono::steady_clock::now() > deadline) break;
  }
  return false;
}

}  // namespace

bool can_share_group(const EventRecipe& one, const EventRecipe& other) {
  const CounterCode& code = one.terms.at(0).code;
  const CounterCode& other_code = other.terms.at(0).code;
  if (!is_for_cores(code) || !is_for_cores(other_code)) return code.type == other_code.type;
  return std::ranges::all_of(core_kinds(), [&](const CoreKind& kind) {
    return is_counted_on(one, kind) == is_counted_on(other, kind) &&
           (is_counted_on(one, kind) || one.names_its_cores == other.names_its_cores);
  });
}

bool is_top_down(const EventRecipe& event) {
  if (event.terms.empty()) return false;
  const uint64_t config = event.terms[0].code.config;
  return (config & ~uint64_t{0x700}) == 0x8000 && is_on_top_down_pmu(event);
}

bool is_slots(const EventRecipe& event) {
  return !event.terms.empty() && event.terms[0].code.config == slots_config &&
         is_on_top_down_pmu(event);
}

std::vector<KernelGroup> kernel_groups_of(std::span<const EventRecipe> events) {
  const CounterCode& first = events[0].terms.at(0).code;
  if (!is_for_cores(first) || core_kinds().empty()) return {kernel_group_on(nullptr, events)};
  std::vector<KernelGroup> groups;
  for (const CoreKind& kind : core_kinds()) {
    if (is_counted_on(events[0], kind)) {
      groups.push_back(kernel_group_on(&kind, events));
    } else if (events[0].names_its_cores) {
      const CounterCode clock{.config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_kernel = true};
      groups.push_back({{kind.own(clock)}, 1, &kind});
    }
  }
  return groups;
}

bool is_on_all_cores(const EventRecipe& event) {
  const std::vector<KernelGroup> groups = kernel_groups_of({&event, 1});
  return groups.at(0).cores == nullptr || groups.size() == core_kinds().size();
}

int try_group(const KernelGroup& group, std::chrono::milliseconds patience) {
  std::vector<int> opened;
  int result = 0;
  for (const CounterCode& code : group.codes) {
    perf_event_attr attributes{};
    code.apply_to(attributes);
    attributes.read_format = group_read_format;
    attributes.disabled = opened.empty();
    const long event = syscall(SYS_perf_event_open, &attributes, 0, -1,
                               opened.empty() ? -1 : opened[0], PERF_FLAG_FD_CLOEXEC);
    if (event < 0) {
      result = errno;
      break;
    }
    opened.push_back(static_cast<int>(event));
  }
  if (result == 0 && is_for_cores(group.codes[0]) && !gets_a_turn(opened[0], group, patience)) {
    result = never_runs;
  }
  for (const int event : opened) close(event);
  return result;
}

EventCount& EventCount::operator+=(const EventCount& other) {
  raw += other.raw;
  time_enabled += other.time_enabled;
  time_running += other.time_running;
  is_joined |= other.is_joined;
  return *this;
}

EventCount EventCount::since(const EventCount& earlier) const {
  return {raw - std::min(raw, earlier.raw), time_enabled - earlier.time_enabled,
          time_running - earlier.time_running, is_joined};
}

EventCount count_in(std::span<const uint64_t> replies, std::span<const KernelGroup> groups,
                    std::span<const EventRecipe> events, size_t index) {
  size_t first = sizeof(GroupHeader) / sizeof(uint64_t);
  for (const EventRecipe& earlier : events.first(index)) first += earlier.terms.size();
  EventCount count{.time_enabled = UINT64_MAX, .is_joined = groups.size() > 1};
  for (const KernelGroup& group : groups) {
    const GroupHeader header{replies[0], replies[1], replies[2]};
    count.time_enabled = std::min(count.time_enabled, header.time_enabled);
    count.time_running += header.time_running;
    if (group.helpers < group.codes.size()) {
      count.raw += events[index].value_of(replies.subspan(first + group.helpers));
    }
    replies = replies.subspan(group.reply_words());
  }
  return count;
}

}  // namespace tally

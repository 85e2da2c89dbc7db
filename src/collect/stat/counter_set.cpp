#include "collect/stat/counter_set.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "collect/perf/event_choice.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

constexpr size_t group_header_words = sizeof(GroupHeader) / sizeof(uint64_t);

std::vector<pid_t> sorted_threads_of(pid_t process) {
  std::vector<pid_t> threads = threads_of(process);
  std::ranges::sort(threads);
  return threads;
}

}  // namespace

EventCount& EventCount::operator+=(const EventCount& other) {
  raw += other.raw;
  time_enabled += other.time_enabled;
  time_running += other.time_running;
  return *this;
}

EventCount EventCount::since(const EventCount& earlier) const {
  return {raw - std::min(raw, earlier.raw), time_enabled - earlier.time_enabled,
          time_running - earlier.time_running};
}

std::vector<EventCount> decode_group_reply(const EventGroup& group,
                                           std::span<const uint64_t> reply) {
  const size_t members = counters_of(group).size();
  if (reply.size() != group_header_words + members || reply[0] != members) {
    fail("{}: the kernel's reply does not hold the group's {} counts", group.at(0).spelling,
         members);
  }
  const GroupHeader header{reply[0], reply[1], reply[2]};
  std::span<const uint64_t> rest = reply.subspan(group_header_words);
  std::vector<EventCount> counts;
  for (const EventRecipe& recipe : group) {
    counts.push_back({recipe.value_of(rest), header.time_enabled, header.time_running});
    rest = rest.subspan(recipe.terms.size());
  }
  return counts;
}

CounterSet::CounterSet(std::vector<EventGroup> groups) : groups_(std::move(groups)) {
  open_on(PerfTarget::this_thread);
}

CounterSet::CounterSet(std::vector<EventGroup> groups, pid_t process) : groups_(std::move(groups)) {
  // Nothing tells whether a thread that appeared meanwhile has inherited counters, so start again.
  constexpr int most_attempts = 8;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    open_.clear();
    const std::vector<pid_t> threads = sorted_threads_of(process);
    for (const pid_t thread : threads) open_on(thread);
    if (std::ranges::includes(threads, sorted_threads_of(process))) break;
  }
  for (const OpenGroup& group : open_) group.members[0].enable();
}

void CounterSet::open_on(pid_t thread) {
  for (size_t index = 0; index < groups_.size(); ++index) {
    std::vector<PerfEvent> members;
    for (const CounterCode& code : counters_of(groups_[index])) {
      perf_event_attr attributes{};
      code.apply_to(attributes);
      attributes.read_format = group_read_format;
      attributes.inherit = 1;
      attributes.disabled = members.empty();
      attributes.enable_on_exec = members.empty() && thread == PerfTarget::this_thread;
      auto event = PerfEvent::open(attributes, {thread}, members.empty() ? nullptr : &members[0]);
      if (!event && errno == ESRCH) return;
      if (!event) {
        const std::string cause = explain_perf_refusal(errno);
        fail("{}: cannot count: {}", groups_[index][0].spelling, cause);
      }
      members.push_back(std::move(*event));
    }
    open_.push_back({index, std::move(members)});
  }
}

std::vector<EventCount> CounterSet::read() const {
  std::vector<size_t> first_of_group{0};
  for (const EventGroup& group : groups_) {
    first_of_group.push_back(first_of_group.back() + group.size());
  }
  std::vector<EventCount> totals(first_of_group.back());
  for (const auto& [index, members] : open_) {
    std::vector<uint64_t> words(group_header_words + members.size());
    size_t event = first_of_group[index];
    for (const EventCount& count : decode_group_reply(groups_[index], members[0].read(words))) {
      totals[event++] += count;
    }
  }
  return totals;
}

}  // namespace tally

#include "collect/stat/counter_set.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

std::vector<pid_t> sorted_threads_of(pid_t process) {
  std::vector<pid_t> threads = threads_of(process);
  std::ranges::sort(threads);
  return threads;
}

}  // namespace

std::vector<EventCount> decode_group_reply(const EventGroup& group,
                                           std::span<const uint64_t> reply) {
  const std::vector<KernelGroup> parts = kernel_groups_of(group);
  std::span<const uint64_t> rest = reply;
  for (const KernelGroup& part : parts) {
    if (rest.size() < part.reply_words() || rest[0] != part.codes.size()) {
      fail("{}: the kernel's reply does not hold the group's {} counts", group.at(0).spelling,
           part.codes.size());
    }
    rest = rest.subspan(part.reply_words());
  }
  std::vector<EventCount> counts(group.size());
  for (size_t index = 0; index < group.size(); ++index)
    counts[index] = count_in(reply, parts, group, index);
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
  for (const OpenGroup& group : open_) {
    for (const PerfEvent& leader : group.leaders) leader.enable();
  }
}

void CounterSet::open_on(pid_t thread) {
  for (size_t index = 0; index < groups_.size(); ++index) {
    OpenGroup opened{index};
    for (const KernelGroup& part : kernel_groups_of(groups_[index])) {
      for (const CounterCode& code : part.codes) {
        const bool leads = &code == part.codes.data();
        perf_event_attr attributes{};
        code.apply_to(attributes);
        attributes.read_format = group_read_format;
        attributes.inherit = 1;
        attributes.disabled = leads;
        attributes.enable_on_exec = leads && thread == PerfTarget::this_thread;
        auto event =
            PerfEvent::open(attributes, {thread}, leads ? nullptr : &opened.leaders.back());
        if (!event && errno == ESRCH) return;
        if (!event) {
          const std::string cause = explain_perf_refusal(errno);
          fail("{}: cannot count: {}", groups_[index][0].spelling, cause);
        }
        (leads ? opened.leaders : opened.members).push_back(std::move(*event));
      }
    }
    open_.push_back(std::move(opened));
  }
}

std::vector<EventCount> CounterSet::read() const {
  std::vector<size_t> first_of_group{0};
  for (const EventGroup& group : groups_) {
    first_of_group.push_back(first_of_group.back() + group.size());
  }
  std::vector<EventCount> totals(first_of_group.back());
  for (const auto& [index, leaders, members] : open_) {
    constexpr size_t words_of_leader = sizeof(GroupHeader) / sizeof(uint64_t) + 1;
    std::vector<uint64_t> words(words_of_leader * leaders.size() + members.size());
    size_t filled = 0;
    for (const PerfEvent& leader : leaders)
      filled += leader.read(std::span(words).subspan(filled)).size();
    words.resize(filled);
    size_t event = first_of_group[index];
    for (const EventCount& count : decode_group_reply(groups_[index], words)) {
      totals[event++] += count;
    }
  }
  return totals;
}

}  // namespace tally

#include "runtime/meter/thread_meter.h"

#include <sys/prctl.h>

#include <ctime>

#include "runtime/meter/thread_counters.h"

namespace tally::meter {

bool ThreadMeter::start() {
  constexpr size_t first_table_size = 16;
  const Memory memory = attachment.memory;
  *this = {};
  Process* const process = current_process();
  record_ = allocate_with_values<Thread>();
  auto* const bottom = allocate_with_values<Frame>();
  if (process == nullptr || record_ == nullptr || bottom == nullptr ||
      !resize_table(first_table_size)) {
    return false;
  }
  timespec now{};
  system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  record_->start_time = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  record_->process = memory.ref(process);
  record_->tid = system_call(SYS_gettid);
  system_call(SYS_prctl, PR_GET_NAME, record_->name);
  bottom->slot = UINT64_MAX;
  make_top(memory.ref(bottom));
  start_counters();
  if (memory.header().wants_timelines) {
    if (const auto* timeline = claim<Timeline>()) record_->timeline = memory.ref(timeline);
  }
  memory.publish(memory.header().threads, record_);
  process_ = process;
  return true;
}

void ThreadMeter::start_counters() {
  Header& header = attachment.memory.header();
  record_->reads_all_groups = true;
  while (header.size_of_group(group_count_) > 0) ++group_count_;
  if (group_count_ == 0) return;
  counters_ = static_cast<ThreadCounters*>(allocate(group_count_ * sizeof(ThreadCounters)));
  for (size_t index = 0; counters_ != nullptr && index < group_count_; ++index) {
    // A failure shows at the first read.
    counters_[index].open(header.group(index), header.size_of_group(index));
    counters_[index].close_after_thread(attachment.process->open_counters);
  }
}

void ThreadMeter::read_counters() {
  uint64_t* latest = values_after(record_);
  uint64_t* self = self_;
  for (size_t group = 0; group < group_count_; ++group) {
    uint64_t reading[most_values] = {};
    if (!counters_[group].read(reading)) {
      record_->lacks_counters = true;
      counters_ = nullptr;
      return;
    }
    const size_t size = reading_size(counters_[group].size());
    for (size_t index = time_enabled; index < size; ++index) {
      self[index] += reading[index] - latest[index];
      latest[index] = reading[index];
    }
    latest += size;
    self += size;
  }
}

void* ThreadMeter::allocate(size_t bytes) {
  bytes = (bytes + unit - 1) / unit * unit;
  if (bytes > free_size_) {
    const size_t size = bytes > page_size ? bytes : page_size;
    char* const chunk = claim<char>(size);
    if (chunk == nullptr) return nullptr;
    populate(chunk, size);
    free_ = chunk;
    free_size_ = size;
  }
  free_size_ -= bytes;
  return free_ + free_size_;
}

bool ThreadMeter::resize_table(size_t size) {
  auto* const table = static_cast<Entry*>(allocate(size * sizeof(Entry)));
  if (table == nullptr) return false;
  const Entry* const old = table_;
  const size_t old_size = table_size_;
  table_ = table;
  table_size_ = size;
  for (size_t index = 0; index < old_size; ++index) {
    if (old[index].units != 0) entry_for(old[index].key, old[index].site) = old[index];
  }
  return true;
}

bool ThreadMeter::remember(uint64_t key, uint32_t units, uint32_t site) {
  if (++table_used_ * 2 > table_size_ && !resize_table(table_size_ * 2)) return false;
  entry_for(key, site) = {key, units, site};
  return true;
}

bool ThreadMeter::add_frame() {
  auto* const frame = allocate_with_values<Frame>();
  if (frame == nullptr) return false;
  frame->below = attachment.memory.ref(top_);
  top_->above = attachment.memory.ref(frame);
  return true;
}

Scope* ThreadMeter::add_scope() {
  auto* const scope = allocate_with_values<Scope>();
  if (scope == nullptr) return nullptr;
  scope->next = record_->scopes;
  record_->scopes = attachment.memory.ref(scope);
  return scope;
}

Scope* ThreadMeter::scope_of_probe(uint32_t probe) {
  const uint64_t key = uint64_t{UINT32_MAX} << 32 | probe;  // no scope has that reference
  if (const uint32_t units = find(key)) return attachment.memory.at(Ref<Scope>{units});
  Scope* const scope = add_scope();
  if (scope == nullptr) return nullptr;
  scope->probe = probe;
  return remember(key, attachment.memory.ref(scope).units) ? scope : nullptr;
}

Edge* ThreadMeter::add_edge(uint32_t key, Scope& to, uint32_t site, const CallOrigin* origin) {
  const Memory memory = attachment.memory;
  auto* const edge = allocate_with_values<Edge>(origin != nullptr ? sizeof *origin : 0);
  if (edge == nullptr) return nullptr;
  *edge = {.next = record_->edges, .from = top_->scope, .to = memory.ref(&to)};
  if (origin != nullptr)
    *reinterpret_cast<CallOrigin*>(values_after(edge) + attachment.value_count) = *origin;
  record_->edges = memory.ref(edge);
  return remember(uint64_t{top_->scope.units} << 32 | key, record_->edges.units, site) ? edge
                                                                                       : nullptr;
}

}  // namespace tally::meter

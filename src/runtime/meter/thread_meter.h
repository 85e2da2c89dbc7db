#pragma once

#include "runtime/meter/attachment.h"

namespace tally::meter {

// Measures the scopes of one thread, which keeps it in thread-local storage. All cost between two
// readings is the self cost of the innermost open scope. It takes no lock and calls no library,
// but a signal handler must not use it while it is in use. Null results mean the memory is full.
class ThreadMeter {
public:
  // False before the first `start`, and again in a forked child.
  bool is_started() const { return process_ != nullptr && process_ == attachment.process->record; }
  bool start();

  Thread& record() const { return *record_; }
  Frame& top() const { return *top_; }
  bool is_empty() const { return !top_->scope; }

  // The edge from the innermost open scope that was added with this key and site, if there is one.
  Edge* find_edge(uint32_t key, uint32_t site = 0) const {
    const uint32_t units = find(uint64_t{top_->scope.units} << 32 | key, site);
    return units != 0 ? attachment.memory.at(Ref<Edge>{units}) : nullptr;
  }
  Edge* add_edge(uint32_t key, Scope& to, uint32_t site = 0, const CallOrigin* origin = nullptr);
  Scope* add_scope();
  // The one scope of a probe, whoever calls it.
  Scope* scope_of_probe(uint32_t probe);
  void* allocate(size_t bytes);

  // The functions below call no other if they are told that a reading is only its ticks.
  enum Readings : bool { ticks_only, any };
  static bool has_only_ticks() { return attachment.value_count == 1; }

  template <Readings readings = any>
  void take_reading() {
    if (readings == any && counters_ != nullptr) read_counters();
    uint64_t& latest = values_after(record_)[ticks];
    const uint64_t now = read_ticks();
    if (now < latest) return;  // the thread moved to a processor whose clock is behind
    self_[ticks] += now - latest;
    latest = now;
  }

  // Takes a reading, and opens a frame at it.
  Frame* enter(Edge& edge) {
    if (!top_->above && !add_frame()) return nullptr;
    Frame* const frame = attachment.memory.at(top_->above);
    frame->edge = attachment.memory.ref(&edge);
    frame->scope = edge.to;
    enter_again(*frame);
    return frame;
  }

  // The same for the frame above the top one, along the edge that it had before.
  template <Readings readings = any>
  void enter_again(Frame& frame) {
    Scope* const scope = attachment.memory.at(frame.scope);
    frame.is_outermost = scope->open_frames++ == 0;
    take_reading<readings>();
    for (size_t index = 0; index < value_count<readings>(); ++index) {
      values_after(&frame)[index] = values_after(record_)[index];
    }
    record_->top = top_->above;
    top_ = &frame;
    self_ = values_after(scope);
  }

  // Closes the top frame at the latest reading, and returns how many ticks it was open.
  template <Readings readings = any>
  uint64_t leave() {
    const Memory memory = attachment.memory;
    Frame* const frame = top_;
    const uint64_t* const latest = values_after(record_);
    const uint64_t duration = latest[ticks] - values_after(frame)[ticks];
    make_top(frame->below);
    --memory.at(frame->scope)->open_frames;
    if (frame->is_outermost) {
      uint64_t* const inclusive = values_after(memory.at(frame->edge));
      for (size_t index = 0; index < value_count<readings>(); ++index) {
        inclusive[index] += latest[index] - values_after(frame)[index];
      }
    }
    return duration;
  }

private:
  struct Entry {
    uint64_t key;
    uint32_t units;  // 0 in a free entry
    uint32_t site;
  };

  Entry& entry_for(uint64_t key, uint32_t site) const {
    size_t index = (key * 0x9e3779b97f4a7c15 >> 32) + site;
    while (true) {
      Entry& entry = table_[index++ & (table_size_ - 1)];
      if ((entry.key == key && entry.site == site) || entry.units == 0) return entry;
    }
  }
  uint32_t find(uint64_t key, uint32_t site = 0) const { return entry_for(key, site).units; }
  bool remember(uint64_t key, uint32_t units, uint32_t site = 0);
  bool resize_table(size_t size);

  template <typename Record>
  Record* allocate_with_values(size_t bytes_after = 0) {
    return static_cast<Record*>(
        allocate(sizeof(Record) + attachment.value_count * unit + bytes_after));
  }
  bool add_frame();
  void start_counters();
  void read_counters();

  template <Readings readings>
  static size_t value_count() {
    return readings == ticks_only ? 1 : attachment.value_count;
  }

  void make_top(Ref<Frame> ref) {
    Frame* const frame = top_ = attachment.memory.at(ref);
    record_->top = ref;
    self_ = frame->scope ? values_after(attachment.memory.at(frame->scope)) : values_after(frame);
  }

  Process* process_ = nullptr;
  Thread* record_ = nullptr;
  Frame* top_ = nullptr;
  uint64_t* self_ = nullptr;  // of the top frame's scope
  ThreadCounters* counters_ = nullptr;
  size_t group_count_ = 0;
  Entry* table_ = nullptr;
  size_t table_size_ = 0;
  size_t table_used_ = 0;
  char* free_ = nullptr;
  size_t free_size_ = 0;
};

}  // namespace tally::meter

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

  // The edge from the innermost open scope that was added with this key, if there is one.
  Edge* find_edge(uint32_t key) const {
    const uint32_t units = find(uint64_t{top_->scope.units} << 32 | key);
    return units != 0 ? attachment.memory.at(Ref<Edge>{units}) : nullptr;
  }
  Edge* add_edge(uint32_t key, Scope& to);
  Scope* add_scope();
  // The one scope of a probe, whoever calls it.
  Scope* scope_of_probe(uint32_t probe);
  void* allocate(size_t bytes);

  void take_reading() {
    uint64_t* const latest = values_after(record_);
    if (counters_ != nullptr) read_counters();
    const uint64_t now = read_ticks();
    if (now < latest[ticks]) return;  // the thread moved to a processor whose clock is behind
    self_[ticks] += now - latest[ticks];
    latest[ticks] = now;
  }

  // Takes a reading, and opens a frame at it.
  Frame* enter(Edge& edge) {
    const Memory memory = attachment.memory;
    if (!top_->above && !add_frame()) return nullptr;
    Frame* const frame = memory.at(top_->above);
    Scope* const scope = memory.at(edge.to);
    frame->edge = memory.ref(&edge);
    frame->scope = edge.to;
    frame->is_outermost = scope->open_frames++ == 0;
    take_reading();
    for (size_t index = 0; index < attachment.value_count; ++index) {
      values_after(frame)[index] = values_after(record_)[index];
    }
    make_top(frame);
    return frame;
  }

  // Closes the top frame at the latest reading, and returns how many ticks it was open.
  uint64_t leave() {
    const Memory memory = attachment.memory;
    Frame* const frame = top_;
    const uint64_t* const latest = values_after(record_);
    make_top(memory.at(frame->below));
    --memory.at(frame->scope)->open_frames;
    if (frame->is_outermost) {
      uint64_t* const inclusive = values_after(memory.at(frame->edge));
      for (size_t index = 0; index < attachment.value_count; ++index) {
        inclusive[index] += latest[index] - values_after(frame)[index];
      }
    }
    return latest[ticks] - values_after(frame)[ticks];
  }

private:
  struct Entry {
    uint64_t key;
    uint32_t units;  // 0 in a free entry
  };

  Entry& entry_for(uint64_t key) const {
    size_t index = key * 0x9e3779b97f4a7c15 >> 32;
    while (true) {
      Entry& entry = table_[index++ & (table_size_ - 1)];
      if (entry.key == key || entry.units == 0) return entry;
    }
  }
  uint32_t find(uint64_t key) const { return entry_for(key).units; }
  bool remember(uint64_t key, uint32_t units);
  bool resize_table(size_t size);

  template <typename Record>
  Record* allocate_with_values() {
    return static_cast<Record*>(allocate(sizeof(Record) + attachment.value_count * unit));
  }
  bool add_frame();
  void start_counters();
  void read_counters();

  void make_top(Frame* frame) {
    top_ = frame;
    record_->top = attachment.memory.ref(frame);
    self_ = frame->scope ? values_after(attachment.memory.at(frame->scope)) : values_after(frame);
  }

  Process* process_ = nullptr;
  Thread* record_ = nullptr;
  Frame* top_ = nullptr;
  uint64_t* self_ = nullptr;  // of the top frame's scope
  ThreadCounters* counters_ = nullptr;
  Entry* table_ = nullptr;
  size_t table_size_ = 0;
  size_t table_used_ = 0;
  char* free_ = nullptr;
  size_t free_size_ = 0;
};

}  // namespace tally::meter

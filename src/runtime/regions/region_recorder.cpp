#include "runtime/regions/region_recorder.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <ctime>

#include "runtime/meter/thread_meter.h"

namespace tally::meter {
namespace {

struct RegionName {
  const char* text;
  size_t size;

  explicit RegionName(const char* name) : text(name), size(strnlen(name, longest_region_name)) {}

  uint32_t hash() const {
    uint32_t sum = 0;
    for (size_t index = 0; index < size; ++index) sum = sum * 33 + text[index];
    return sum;
  }
  bool names(Ref<Scope> region) const {
    const Scope& scope = *attachment.memory.at(region);
    return scope.name_size == size && memcmp(attachment.memory.at(scope.name), text, size) == 0;
  }
};

pthread_key_t thread_end_key;

class RegionThread {
public:
  // Calls `change` unless a signal handler has interrupted another change.
  template <typename Change>
  void guarded(Change change) {
    if (is_busy_) return;
    is_busy_ = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (meter_.is_started() || start()) {
      change(*this);
      note_change();
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    is_busy_ = false;
  }

  void begin(const RegionName& name, bool is_inherited = false) {
    Edge* const edge = edge_to(name);
    if (edge == nullptr) return;
    if (!is_inherited) ++edge->entries;
    if (Frame* frame = meter_.enter(*edge)) frame->is_inherited = is_inherited;
  }

  void end(const RegionName& name) {
    const Memory memory = attachment.memory;
    const Frame* frame = &meter_.top();
    while (frame->scope && !name.names(frame->scope)) frame = memory.at(frame->below);
    if (!frame->scope) {
      if (const Edge* edge = edge_to(name)) ++memory.at(edge->to)->stray_ends;
      return;
    }
    meter_.take_reading();
    while (&meter_.top() != frame) cut_top_short();
    meter_.leave();
  }

  void end_thread() {
    meter_.take_reading();
    while (!meter_.is_empty()) cut_top_short();
  }

  // Handlers that run later may still end the regions that are open.
  void end_process() {
    meter_.take_reading();
    attachment.process->record->end_ticks = read_ticks();
  }

private:
  bool start() {
    if (!meter_.start()) return false;
    pthread_setspecific(thread_end_key, this);
    const Ref<Timeline> timeline = meter_.record().timeline;
    timeline_ = timeline ? attachment.memory.at(timeline) : nullptr;
    last_change_ = 0;
    reopen(current_);
    return true;
  }

  // A forked child is inside the regions that its parent was in.
  void reopen(Ref<Scope> region) {
    if (!region) return;
    const Scope& scope = *attachment.memory.at(region);
    reopen(scope.parent);
    begin(RegionName(attachment.memory.at(scope.name)), true);
  }

  Edge* edge_to(const RegionName& name) {
    uint32_t key = name.hash();
    for (Edge* edge = nullptr; (edge = meter_.find_edge(key)) != nullptr; ++key) {
      if (name.names(edge->to)) return edge;
    }
    auto* const copy = static_cast<char*>(meter_.allocate(name.size + 1));
    Scope* const scope = copy != nullptr ? meter_.add_scope() : nullptr;
    if (scope == nullptr) return nullptr;
    memcpy(copy, name.text, name.size);
    scope->parent = meter_.top().scope;
    scope->name_size = name.size;
    scope->name = attachment.memory.ref(copy);
    return meter_.add_edge(key, *scope);
  }

  void cut_top_short() {
    if (!meter_.top().is_inherited) ++attachment.memory.at(meter_.top().scope)->cut_short;
    meter_.leave();
  }

  void note_change() {
    current_ = meter_.top().scope;
    if (timeline_ == nullptr) return;
    timespec clock{};
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const uint64_t now = clock.tv_sec * 1'000'000'000 + clock.tv_nsec;
    if (now - last_change_ >= Timeline::shortest_stay) {
      const uint64_t written = timeline_->stays_written;
      timeline_->stays[written % Timeline::capacity] = {now, timeline_->current};
      __atomic_store_n(&timeline_->stays_written, written + 1, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&timeline_->current.units, current_.units, __ATOMIC_RELEASE);
    last_change_ = now;
  }

  ThreadMeter meter_;
  Ref<Scope> current_;  // unlike the frames, it stays as it was at a fork
  Timeline* timeline_ = nullptr;
  uint64_t last_change_ = 0;
  bool is_busy_ = false;
};

constinit thread_local RegionThread region_thread;

}  // namespace

void prepare_region_recording() {
  pthread_key_create(&thread_end_key, [](void*) {
    region_thread.guarded([](RegionThread& thread) { thread.end_thread(); });
  });
  atexit([] { region_thread.guarded([](RegionThread& thread) { thread.end_process(); }); });
}

void record_region_begin(const char* name) {
  region_thread.guarded([name](RegionThread& thread) { thread.begin(RegionName(name)); });
}

void record_region_end(const char* name) {
  region_thread.guarded([name](RegionThread& thread) { thread.end(RegionName(name)); });
}

}  // namespace tally::meter

#pragma once

// One thread of the program. Its memory is a single area, at whose seam GS points:
//
//   private: | scratch | shadow stack | caches | context cache | three stacks | Thread |
//   shared:  | ThreadSlab ...
//
// The program keeps FS. translate/places.h says which of its registers the engine takes.

#include <csignal>
#include <iterator>

#include "engine/support/session_link.h"
#include "engine/thread_offsets.h"
#include "recording/data_layout.h"
#include "x86/operands.h"

namespace tally::engine {

// Offsets from GS.
namespace thread_area {
constexpr int32_t stack_size = 128 << 10;
constexpr int32_t engine_stack_top = THREAD_START;
constexpr int32_t helper_stack_top = engine_stack_top - stack_size;
constexpr int32_t signal_stack_top = helper_stack_top - stack_size;
constexpr int32_t branch_predictor = -(1 << 20);
constexpr int32_t context_cache_size =
    recording::areas::contexts.end - recording::areas::contexts.start + (2 << 20);
constexpr int32_t context_cache = -(2 << 20) - context_cache_size;
constexpr int32_t first_level_cache_size = 4 << 20;
constexpr int32_t d1 = context_cache - first_level_cache_size;
constexpr int32_t i1 = d1 - first_level_cache_size;
constexpr int32_t ll = i1 - static_cast<int32_t>(recording::most_last_level_lines * 8);
constexpr int32_t scratch_size = 8 << 20;
// It grows down. Its size is a whole number of frames, so an overflow faults at a frame's start.
constexpr int32_t shadow_stack_size = 96 << 20;
constexpr int32_t shadow_stack_end = ll;
inline int32_t shadow_stack_limit() {
  return shadow_stack_end - (shadow_stack_size >> settings.halvings);
}
constexpr int32_t scratch =
    shadow_stack_end - shadow_stack_size - int32_t{huge_page_size} - scratch_size;
constexpr size_t private_size = -scratch;
constexpr size_t size = private_size + recording::slab_size;
}  // namespace thread_area

// As the kernel's rt_sigaction takes it.
struct SignalAction {
  uint64_t handler = 0;
  uint64_t flags = 0;
  uint64_t restorer = 0;
  uint64_t mask = 0;
};
using SignalActions = SignalAction[65];

// A signal that the engine has caught and not yet given to the program.
struct CaughtSignal {
  siginfo_t info;
  uint64_t mask;            // the program's, to be restored after the handler
  uint64_t mask_when_sent;  // differs during sigsuspend and its kin
  uint64_t error, trap, fault_address;
  bool is_fault;
  uint8_t vector_state_layout[48];  // the kernel's description of its XSAVE area
};

// A call that has not returned, on the shadow stack.
struct Frame {
  const uint8_t* resume;   // the translated code that takes the return
  uint64_t stack_pointer;  // where the program's return address is; 0 for a tail call
  Slot arc;
  Slot context;  // the caller's; may be 0 for a tail call

  bool is_tail_call() const { return stack_pointer == 0; }
};

// A running total that no profile has. It is kept once the program has asked for the totals.
constexpr recording::CountedEvent other_branches = recording::most_events;

// What a stretch of code adds to the running totals, whatever the caches and the predictor do.
struct Progress {
  static constexpr recording::CountedEvent events[] = {
      recording::instructions,         recording::data_reads,        recording::data_writes,
      recording::conditional_branches, recording::indirect_branches, other_branches};
  uint16_t amounts[std::size(events)] = {};
};

// A number of calls/inlined_calls.h, or 0 for none.
using InlinedId = uint32_t;
constexpr size_t deepest_inlining = 5;

// Where a signal stopped the thread in a trace, until the dispatcher has counted that.
struct Cut {
  bool is_due = false;
  InlinedId inlined = 0;
  recording::Path path;
  Progress progress;
};

// What a thread is to a benchmark harness; see calls/harness.h.
struct HarnessRole {
  uint64_t state = 0;  // the benchmark::State that it is constructing
  uint32_t index = 0;  // among the benchmark's threads
  uint32_t depth = 0;  // in test bodies, or in the region library
  bool is_runner = false;
  bool is_measuring = false;
};

// A call of an allocator; see data/allocations.h.
struct OpenAllocation {
  const Frame* frame = nullptr;  // it has ended if this is no longer a frame of its arc
  Slot arc = 0;
  heap::HookKind kind = {};
  uint32_t old_object = 0;
  uint64_t old_size = 0;
  uint64_t size = 0;
  uint64_t pointer = 0;
};

// For charging accesses to data; see data/sharing.h.
struct DataState {
  uint32_t place = 0;
  uint64_t last_turn = 0;  // these two in ticks
  uint64_t last_return = 0;
  uint64_t no_turn_until = 0;  // in cycles
  recording::data::Writer writer = {};
  OpenAllocation allocation;
};

struct Filters;

struct Thread {
  uint64_t registers[16];  // of the program; in translated code, only those that it has given up
  uint64_t flags;
  uint64_t ticks;       // the running total of instructions, in ticks
  const uint8_t* host;  // where to enter the code cache
  Thread* self;
  uint64_t engine_stack;
  uint64_t helper_return;
  uint32_t exit;  // by which it left the code cache; 0 for none
  volatile uint32_t has_signal;
  uint64_t switched[3];  // r9, r10 and r11 as translated code has them
  Frame* top;

  // Used by translated code.
  uint64_t helper_stack;
  uint64_t spilled_rax, spilled_rcx, spilled_rsp;
  uint64_t spilled_flags;  // as lahf and seto leave them in ax
  // What the frames of the inlined calls would hold, by their depth.
  uint64_t inlined_stack_pointers[deepest_inlining];
  Slot inlined_contexts[deepest_inlining];
  uint64_t helper_argument, helper_address;
  uint64_t stack_before_load, stack_after_load;
  uint64_t fs_base, gs_base;  // the program's
  uint64_t branch_history;
  uint32_t next_owed_miss;
  // The running total of each event but the first, which is `ticks`.
  uint64_t running[other_branches];
  uint64_t deferred_addresses[16];
  alignas(16) uint8_t spilled_vectors[2][16];
  uint8_t gather_indices[64], lane_mask[32];

  uint64_t pc;
  std::atomic<bool> is_in_cache;
  uint32_t seen_generation;
  uint32_t seen_epoch;
  struct {
    uint64_t key;
    uint32_t trace;
  } recent_code[128];
  Cut cut;
  uint64_t last_site;     // of the last branch that the engine followed itself
  size_t settled_frames;  // see CallStack::settle

  bool is_counting;
  bool has_toggled;       // by client request
  uint32_t open_toggles;  // functions that toggle, and are running
  Slot region;            // the innermost open one
  HarnessRole harness;
  DataState data;
  uint64_t random_state;

  CaughtSignal signal;
  bool is_stepping;
  bool steps_over_pushf;
  bool is_raising_fault;
  uint32_t requeued_count;
  siginfo_t requeued[6];  // came while `signal` was waiting
  stack_t signal_stack;   // the program's
  SignalAction* actions;
  SignalActions own_actions;  // for a child that shares memory but not handlers
  uint64_t mask_at_start;

  uint32_t extent;
  bool is_freed_by_parent;
  std::atomic<bool> is_vacant;          // its kernel thread has ended, and another may take it over
  std::atomic<const Filters*> filters;  // of seccomp
  Thread* next;

  template <typename T>
  T& at(int64_t offset) const {
    return *pointer<T>(address_of(this) - THREAD_START + offset);
  }
  recording::ThreadSlab& slab() const { return at<recording::ThreadSlab>(0); }
  uint64_t& counter(Slot slot) const { return at<uint64_t>(slot); }
  uint64_t& total(size_t event) { return event == 0 ? ticks : running[event - 1]; }
  void restart_totals() {
    for (size_t event = 0; event < recording::most_events; ++event)
      total(event) = recording::totals_origin;
  }
  uint64_t& syscall_argument(size_t index) {
    constexpr x86::Reg order[] = {x86::rdi, x86::rsi, x86::rdx, x86::r10, x86::r8, x86::r9};
    return registers[order[index]];
  }
};

static_assert(sizeof(Thread) <= -THREAD_START);
static_assert(offsetof(Thread, flags) == THREAD_FLAGS - THREAD_START);
static_assert(offsetof(Thread, switched) == THREAD_SWITCHED - THREAD_START);
static_assert(offsetof(Thread, host) == THREAD_HOST - THREAD_START);
static_assert(offsetof(Thread, self) == THREAD_SELF - THREAD_START);
static_assert(offsetof(Thread, engine_stack) == THREAD_STACK - THREAD_START);
static_assert(offsetof(Thread, helper_return) == THREAD_HELPER_RETURN - THREAD_START);
static_assert(offsetof(Thread, exit) == THREAD_EXIT - THREAD_START);
static_assert(offsetof(Thread, has_signal) == THREAD_HAS_SIGNAL - THREAD_START);

inline Thread& current_thread() {
  Thread* thread;
  asm("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
  return *thread;
}

// The threads that share this process's memory. These need the EngineLock.
Thread* first_thread();
Thread* create_thread();  // null if there is no address space left
void enlist_thread(Thread& thread);
void forget_thread(Thread& thread);

// Fills in the header of a new slab, which its thread will find at `thread.slab()`.
void prepare_slab(recording::ThreadSlab& slab, uint32_t log);
// Makes the calling kernel thread this one: GS, the engine's signal stack, its ids and name.
void become(Thread& thread);
void record_name(Thread& thread);

// Set once the program uses pid namespaces.
extern bool has_foreign_pids;

}  // namespace tally::engine

// What happens when a probed function is entered and when it returns.

#include "freestanding/sandbox.h"
#include "recording/meter/patches.h"
#include "runtime/meter/thread_meter.h"
#include "runtime/probes/environment.h"
#include "runtime/probes/modules.h"
#include "runtime/probes/stubs.h"

namespace tally::meter {
namespace {

static_assert(calibration_probe == 7, "stubs.S has the number");

// As stubs.S saves them.
struct SavedRegisters {
  uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

// A call lasts until the end of the calls that it makes as tail calls. An endless chain of them
// must not use up memory, so beyond this length a call ends at its tail call.
constexpr uint32_t longest_tail_chain = 64;

class ProbeThread {
public:
  // Claims the thread's records. It fails in a signal handler that has interrupted their use.
  bool claim(const uint64_t* slot) {
    if (claimed_at_ != 0) return false;
    claimed_at_ = address_of(slot);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
  }
  void release() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    claimed_at_ = 0;
  }
  // A signal handler may jump away from the use that it interrupted.
  void release_if_below(uint64_t stack_pointer) {
    if (claimed_at_ < stack_pointer) release();
  }
  bool is_in_a_call() const { return meter_.is_started() && !meter_.is_empty(); }

  // The commonest entry and return, which need no search. They claim the
  // records themselves, and change nothing if they fail.
  [[gnu::always_inline]] const char* try_to_repeat_call(uint32_t probe, const uint64_t* slot) {
    if (!ThreadMeter::has_only_ticks() || !meter_.is_started() || !claim(slot)) return nullptr;
    const Frame& top = meter_.top();
    const char* stub = nullptr;
    Frame& frame = *attachment.memory.at(top.above);
    if (top.above && frame.return_address == *slot && frame.probe == probe &&
        frame.caller == top.scope && top.slot > address_of(slot)) {
      stub = frame.stub;
      frame.slot = address_of(slot);
      ++attachment.memory.at(frame.edge)->entries;
      meter_.enter_again<ThreadMeter::ticks_only>(frame);
    }
    release();
    return stub;
  }

  [[gnu::always_inline]] bool try_to_leave_simply(const uint64_t* slot) {
    if (!ThreadMeter::has_only_ticks() || !meter_.is_started() || !claim(slot)) return false;
    const Frame& top = meter_.top();
    if (top.slot != address_of(slot) || top.tail_calls != 0) {
      release();
      return false;
    }
    meter_.take_reading<ThreadMeter::ticks_only>();
    Scope& scope = *attachment.memory.at(top.scope);
    add_duration(scope, meter_.leave<ThreadMeter::ticks_only>());
    release();
    return true;
  }

  // A tail call has no stub of its own.
  bool enter(uint32_t probe, const uint64_t* slot, const char* stub) {
    const bool is_tail_call = stub == nullptr;
    if (!meter_.is_started() && !meter_.start()) return false;
    uint32_t tail_calls = 0;
    if (meter_.top().slot <= address_of(slot)) {
      tail_calls = make_room(address_of(slot), is_tail_call);
    }
    const uint32_t site = number_of_stub(is_tail_call ? *slot : address_of(stub));
    Edge* edge = meter_.find_edge(probe, site);
    if (edge == nullptr && (edge = add_edge(probe, site)) == nullptr) return false;
    Frame* const frame = meter_.enter(*edge);
    if (frame == nullptr) return false;
    frame->slot = address_of(slot);
    frame->tail_calls = tail_calls;
    frame->caller = edge->from;
    frame->probe = is_tail_call ? no_probe : probe;
    frame->return_address = *slot;
    frame->stub = stub;
    ++edge->entries;
    return true;
  }

  // There is no frame for a call that was cut short, that returns twice or that preceded a fork.
  void leave(const uint64_t* slot) {
    meter_.take_reading();
    if (meter_.top().slot != address_of(slot)) {
      const Frame* const frame = find_frame(address_of(slot), SIZE_MAX);
      if (frame == nullptr) return;
      while (&meter_.top() != frame) cut_top_short();
    }
    for (uint32_t calls = meter_.top().tail_calls + 1; calls > 0; --calls) end_top();
  }

  void unwind_to(uint64_t stack_pointer) {
    meter_.take_reading();
    const Frame* outermost = nullptr;
    // Frames on a signal's own stack may lie at any address, so look past some that seem alive.
    size_t patience = nearby_frames;
    for (const Frame* frame = &meter_.top(); frame->scope; frame = below(frame)) {
      if (frame->slot < stack_pointer) {
        outermost = frame;
      } else if (outermost != nullptr || --patience == 0) {
        break;
      }
    }
    while (outermost != nullptr && &meter_.top() != below(outermost)) cut_top_short();
  }

  void take_reading() { meter_.take_reading(); }

private:
  static constexpr size_t nearby_frames = 32;
  static constexpr uint32_t no_probe = UINT32_MAX;

  static const Frame* below(const Frame* frame) { return attachment.memory.at(frame->below); }

  const Frame* find_frame(uint64_t slot, size_t patience) const {
    for (const Frame* frame = &meter_.top(); frame->scope && patience-- > 0; frame = below(frame)) {
      if (frame->slot == slot) return frame;
    }
    return nullptr;
  }

  // The top frame is no deeper than a new call: it makes a tail call, or was left without a
  // return, or is on another stack. Returns the number of frames that the call shares a slot with.
  [[gnu::noinline]] uint32_t make_room(uint64_t slot, bool is_tail_call) {
    const Frame* const same = find_frame(slot, nearby_frames);
    if (same == nullptr) return 0;
    if (is_tail_call && same == &meter_.top() && same->tail_calls + 1 < longest_tail_chain) {
      return same->tail_calls + 1;
    }
    meter_.take_reading();
    while (&meter_.top() != same) cut_top_short();
    if (is_tail_call && same->tail_calls + 1 == longest_tail_chain) end_top();
    if (is_tail_call) return meter_.top().tail_calls + 1;
    for (uint32_t calls = same->tail_calls + 1; calls > 0; --calls) cut_top_short();
    return 0;
  }

  [[gnu::noinline]] Edge* add_edge(uint32_t probe, uint32_t site) {
    const uint64_t address = tally_probe_return_addresses[site];
    const CallOrigin origin{address, module_above(address)};
    Scope* const scope = meter_.scope_of_probe(probe);
    return scope != nullptr ? meter_.add_edge(probe, *scope, site, &origin) : nullptr;
  }

  void end_top() {
    Scope& scope = *attachment.memory.at(meter_.top().scope);
    add_duration(scope, meter_.leave());
  }

  [[gnu::always_inline]] void add_duration(Scope& scope, uint64_t duration) {
    if (duration > scope.longest) scope.longest = duration;
    const Bucket bucket = Bucket::of(duration);
    Ref<Octave>& octave = scope.durations[bucket.octave];
    if (!octave) return add_octave(octave, bucket.index);
    ++attachment.memory.at(octave)->calls[bucket.index];
  }

  [[gnu::noinline]] void add_octave(Ref<Octave>& octave, unsigned first_index) {
    auto* const made = static_cast<Octave*>(meter_.allocate(sizeof(Octave)));
    if (made == nullptr) return;
    made->calls[first_index] = 1;
    octave = attachment.memory.ref(made);
  }

  [[gnu::noinline]] void cut_top_short() {
    ++attachment.memory.at(meter_.top().scope)->cut_short;
    end_top();
  }

  ThreadMeter meter_;
  uint64_t claimed_at_ = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ProbeThread probe_thread;

void unwind_to(uint64_t stack_pointer, const uint64_t* slot) {
  probe_thread.release_if_below(stack_pointer);
  if (!probe_thread.is_in_a_call() || !probe_thread.claim(slot)) return;
  probe_thread.unwind_to(stack_pointer);
  probe_thread.release();
}

// It may yet go on, if an exec fails. tally closes the frames that stay open.
void note_end_of_process(const uint64_t* slot) {
  Process* const process = attachment.process->record;
  if (process == nullptr || process->pid != system_call(SYS_getpid)) return;  // a vfork child
  if (probe_thread.is_in_a_call() && probe_thread.claim(slot)) {
    probe_thread.take_reading();
    probe_thread.release();
  }
  process->end_ticks = read_ticks();
}

void run_hook(uint32_t hook, const uint64_t* slot, SavedRegisters& registers) {
  if (hook == modules_changed) patch_new_modules();
  if (hook == long_jump)
    unwind_to(processor::stack_pointer_in(pointer<uint64_t>(registers.rdi), has_glibc()), slot);
  // A stub in the slot belongs to a live function that made a tail call.
  if (hook == stack_unwound) {
    unwind_to(reinterpret_cast<uintptr_t>(is_in_stub(*slot) ? slot : slot + 1), slot);
  }
  if (hook == calls_prctl) admit_own_calls(SYS_prctl, registers.rdi, registers.rsi, registers.rdx);
  if (hook == calls_syscall)
    admit_own_calls(static_cast<int64_t>(registers.rdi), registers.rsi, registers.rdx,
                    registers.rcx);
  if (hook == process_ends || hook == process_execs) note_end_of_process(slot);
  if (hook == process_execs) {
    registers.rdx = address_of(with_probe_library(pointer<char*>(registers.rdx)));
  }
}

[[gnu::noinline]] const char* enter_any_call(uint32_t probe, const uint64_t* slot,
                                             SavedRegisters& registers) {
  if (probe < calibration_probe) {
    run_hook(probe, slot, registers);
    return nullptr;
  }
  const bool is_tail_call = is_in_stub(*slot);
  const char* const stub = is_tail_call ? nullptr : stub_for(*slot);
  if ((is_tail_call || stub != nullptr) && probe_thread.claim(slot)) {
    const bool is_timed = probe_thread.enter(probe, slot, stub);
    probe_thread.release();
    if (is_timed) return stub;
  }
  const Memory memory = attachment.memory;
  const Ref<uint64_t> group = memory.at(memory.header().untimed_calls)[probe / probes_per_group];
  __atomic_fetch_add(memory.at(group) + probe % probes_per_group, 1, __ATOMIC_RELAXED);
  return nullptr;
}

[[gnu::noinline]] void leave_any_call(const uint64_t* slot) {
  if (!probe_thread.is_in_a_call() || !probe_thread.claim(slot)) return;
  probe_thread.leave(slot);
  probe_thread.release();
}

}  // namespace

// Returns the stub that is to call the function, or null to go on with the stack as it is.
extern "C" const char* tally_probe_on_enter(uint32_t probe, const uint64_t* slot,
                                            SavedRegisters& registers) {
  if (const char* stub = probe_thread.try_to_repeat_call(probe, slot)) return stub;
  return enter_any_call(probe, slot, registers);
}

extern "C" void tally_probe_on_return(const uint64_t* slot) {
  if (!probe_thread.try_to_leave_simply(slot)) leave_any_call(slot);
}

extern "C" void tally_probe_on_reveal(uint64_t* address) {
  if (!is_in_stub(*address)) return;
  *address = tally_probe_return_addresses[number_of_stub(*address)];
}

}  // namespace tally::meter

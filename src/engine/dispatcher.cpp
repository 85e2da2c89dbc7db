// What the engine does between two stretches of translated code.

#include <sys/mman.h>

#include <algorithm>

#include "engine/calls/call_stack.h"
#include "engine/calls/collection.h"
#include "engine/calls/transfers.h"
#include "engine/process/client_requests.h"
#include "engine/process/repeatable.h"
#include "engine/process/syscalls.h"
#include "engine/signals/delivery.h"
#include "engine/switch.h"
#include "engine/translate/block_log.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/edges.h"
#include "engine/translate/recovery.h"

namespace tally::engine {

using namespace x86;

namespace {

// Finishes by hand what the translated code could not, and links its exit for the next time.
class Departure {
public:
  // The exit is copied while the thread still counts as in the cache, which cannot be emptied then.
  explicit Departure(Thread& thread)
      : thread_(thread),
        number_(std::exchange(thread.exit, 0)),
        exit_(store.exits[number_]),
        epoch_(cache_epoch) {
    thread.is_in_cache.store(false, std::memory_order_release);
  }

  void complete() {
    if (number_ == 0) return;
    thread_.pc = exit_.target;
    switch (exit_.kind) {
      case ExitKind::next:
      case ExitKind::jump:
        return jump();
      case ExitKind::call:
        return call();
      case ExitKind::indirect_jump:
        return indirect_jump();
      case ExitKind::indirect_call:
        return indirect_call();
      case ExitKind::transfer:
        thread_.pc = unspill();
        return follow_transfer(thread_, exit_.site);
      case ExitKind::ret:
        unspill_rax_and_flags(thread_);
        thread_.pc = thread_.target;
        return follow_transfer(thread_, 0);
      case ExitKind::stale:
        return stale();
      case ExitKind::syscall:
        return syscall();
      case ExitKind::client_request:
        return serve_client_request(thread_);
      case ExitKind::cpuid:
        return emulate_cpuid(thread_);
      case ExitKind::xgetbv:
        return emulate_xgetbv(thread_);
      default:
        die("the engine lost its way");
    }
  }

private:
  // Returns what translated code had in rcx.
  uint64_t unspill() {
    unspill_rax_and_flags(thread_);
    return std::exchange(thread_.registers[rcx], thread_.spilled_rcx);
  }

  bool can_link(Slot arc = no_arc) const {
    make_room_in_cache();
    return epoch_ == cache_epoch && !store.exits[number_].is_linked &&
           !function_info(arc_info(arc).function).needs_engine() && can_translate(thread_.pc);
  }

  Slot arc_to_pc(uint64_t return_address = 0) const {
    return arc_from(exit_.site, return_address, function_at(thread_.pc));
  }

  void jump() {
    const EngineLock lock;
    if (exit_.kind == ExitKind::jump && is_tail_call(exit_.site, thread_.pc, true)) {
      const Slot arc = arc_to_pc();
      calls_.push_tail_call(arc);
      if (can_link(arc)) link_tail_call(number_, arc);
    } else if (can_link()) {
      link_jump(number_);
    }
  }

  // The real call has pushed its continuation where the program's return address belongs.
  void enter_callee(Slot arc, uint64_t return_address, bool counts_call) {
    const uint64_t resume =
        std::exchange(*pointer<uint64_t>(thread_.registers[rsp]), return_address);
    calls_.push(arc, thread_.registers[rsp] + 8, pointer(resume));
    if (counts_call && !function_info(arc_info(arc).function).is_plt) calls_.count_call(arc);
  }

  void call() {
    thread_.registers[rax] = thread_.spilled_rax;
    const uint64_t return_address = std::exchange(thread_.ticks, calls_.next().start[0]);
    enter_callee(exit_.detail, return_address, !exit_.is_counting);
    const EngineLock lock;
    if (can_link(exit_.detail)) link_call(number_);
  }

  void indirect_call() {
    thread_.pc = unspill();
    const EngineLock lock;
    const Slot arc = arc_to_pc(exit_.target);
    enter_callee(arc, exit_.target, true);
    if (can_link(arc)) add_indirect_edge(exit_, thread_.pc, arc);
  }

  void indirect_jump() {
    thread_.pc = unspill();
    const EngineLock lock;
    const bool goes_by_plt = exit_.instruction != 0;
    if (goes_by_plt || is_tail_call(exit_.site, thread_.pc, false)) {
      const Slot arc = arc_to_pc();
      calls_.push_tail_call(arc);
      if (can_link(arc)) add_indirect_edge(exit_, thread_.pc, arc);
    } else if (can_link()) {
      if (exit_.is_counting) ++thread_.counter(jump_counter(exit_.site, thread_.pc));
      add_indirect_edge(exit_, thread_.pc, 0);
    }
  }

  void stale() {
    unspill();
    const EngineLock lock;
    if (epoch_ == cache_epoch) drop_trace(exit_.detail);
  }

  void syscall() {
    const SyscallOutcome outcome = run_syscall(thread_);
    if (outcome == SyscallOutcome::done) return;
    thread_.pc = exit_.site;
    if (outcome == SyscallOutcome::restarts || !exit_.is_counting) return;
    --thread_.ticks;
    thread_.cut = {exit_.detail, exit_.instruction};
  }

  Thread& thread_;
  const CallStack calls_{thread_};
  const uint32_t number_;
  const Exit exit_;
  const uint32_t epoch_;
};

void raise_fetch_fault(Thread& thread, Decoded why) {
  if (why == Decoded::invalid) {
    report(recording::unknown_instruction);
    constexpr uint64_t invalid_opcode = 6;
    return raise_fault(thread, SIGILL, ILL_ILLOPN, thread.pc, invalid_opcode, 0);
  }
  uint64_t address = thread.pc;
  {
    const EngineLock lock;
    if (const CodeRegion* region = find_code(address)) address = readable_end(*region);
  }
  uint8_t residence = 0;
  const bool is_mapped =
      system_call(SYS_mincore, align_down(address, page_size), 1, &residence) == 0;
  constexpr uint64_t page_fault = 14;
  constexpr uint64_t user_fetch = 0x14;
  raise_fault(thread, SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, address, page_fault,
              user_fetch | uint64_t{is_mapped});
}

// False if the thread has to look again.
bool prepare_to_enter(Thread& thread) {
  const uint32_t generation = cache_generation;
  if (std::exchange(thread.seen_generation, generation) != generation) {
    std::ranges::fill(thread.recent_code, std::remove_reference_t<decltype(*thread.recent_code)>{});
  }
  const bool was_counting = std::exchange(thread.is_counting, should_count(thread));
  if (thread.is_counting && !was_counting) CallStack(thread).start_counting();
  const uint64_t key = thread.pc << 1 | uint64_t{thread.is_counting};
  auto& recent = thread.recent_code[hash_of(key) >> 57];
  if (recent.key != key || recent.host == nullptr) {
    Decoded why = Decoded::ok;
    {
      const EngineLock lock;
      make_room_in_cache();
      const Trace* trace = find_or_translate(thread.pc, thread.is_counting, why);
      recent = {key, trace != nullptr ? store.at(trace->body) : nullptr};
    }
    if (recent.host == nullptr) {
      raise_fetch_fault(thread, why);
      return false;
    }
  }
  thread.host = recent.host;
  thread.is_in_cache = true;
  if (cache_generation != generation) {
    thread.is_in_cache = false;
    return false;
  }
  if (std::exchange(thread.seen_epoch, cache_epoch) != cache_epoch)
    CallStack(thread).forget_resumes();
  return true;
}

}  // namespace
}  // namespace tally::engine

using namespace tally::engine;

void dispatch(Thread& thread) {
  Departure(thread).complete();
  do {
    if (thread.cut.block != 0) {
      const EngineLock lock;
      count_cut(thread, std::exchange(thread.cut, {}));
    }
    while (thread.has_signal != 0) deliver_signal(thread);
  } while (!prepare_to_enter(thread));
}

#include "engine/departure.h"

#include "engine/calls/call_stack.h"
#include "engine/calls/inlined_calls.h"
#include "engine/calls/transfers.h"
#include "engine/process/client_requests.h"
#include "engine/process/repeatable.h"
#include "engine/process/syscalls.h"
#include "engine/signals/delivery.h"
#include "engine/switch.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/counters.h"
#include "engine/translate/edges.h"
#include "engine/translate/recovery.h"

namespace tally::engine {

using namespace x86;

namespace {

class Departure {
public:
  // What it needs of the cache is copied while the thread still counts as in it, since the cache
  // cannot be emptied then.
  explicit Departure(Thread& thread)
      : thread_(thread),
        number_(thread.exit),
        exit_(store.exits[number_]),
        is_path_due_(thread.is_counting && !exit_.is_counted),
        path_(is_path_due_ ? path_of(exit_) : recording::Path{}),
        progress_(is_path_due_ ? progress_of(exit_) : Progress{}),
        has_got_hot_(take_back_last_heat(thread, exit_)),
        epoch_(cache_epoch) {
    thread.is_in_cache.store(false, std::memory_order_release);
    take_registers(thread, exit_.lent);
  }

  bool link() {
    const WayKind kind = exit_.way.kind;
    if (thread_.has_signal != 0 || kind >= WayKind::transfer ||
        (kind == WayKind::ret && !is_usual_return())) {
      return false;
    }
    const EngineLock lock;
    make_room_in_cache();
    if (epoch_ != cache_epoch) return false;
    const Mode mode{thread_.is_counting};
    thread_.host = exit_.way.is_indirect()
                       ? link_indirect_target(number_, thread_.registers[rcx], mode)
                   : has_got_hot_               ? promote_exit(number_, mode)
                   : exit_.is_indirect_target() ? nullptr
                                                : link_exit(number_, mode);
    thread_.is_in_cache = thread_.host != nullptr;
    return thread_.host != nullptr;
  }

  void finish_by_hand() {
    thread_.exit = 0;
    Way& way = exit_.way;
    const bool is_indirect =
        way.is_indirect() || exit_.is_indirect_target() || exit_.is_guarded_jump;
    if (way.is_indirect() || way.kind == WayKind::stale) {
      const uint64_t target = unspill();
      if (way.is_indirect()) way.target = target;
    }
    if (way.kind == WayKind::ret || way.kind == WayKind::returned) return finish_return();
    if (way.kind < WayKind::transfer) {
      const EngineLock lock;
      resolve(way, way.target);
      path_.jumps = way.jumps;
      if (is_path_due_)
        counter_ = counter_by_hand(path_, is_indirect && way.jumps ? way.target : 0);
    }
    count_path();
    thread_.pc = way.target;
    if (way.site != 0) thread_.last_site = way.site;
    follow_way();
  }

private:
  // A return is linked once it has been seen to end the call that it should, as the code for it
  // then spends the flags on checking that.
  bool is_usual_return() const {
    if (exit_.way.target != 0) return false;
    const InlinedId call = call_returned_from(exit_.inlined);
    if (call == 0) return is_expected_return(thread_, thread_.registers[rsp]);
    uint64_t target = 0;
    return read_program(target, thread_.registers[rsp]) &&
           target == inlined_info(call).return_address;
  }

  // Returns what translated code had in rcx.
  uint64_t unspill() {
    if (exit_.has_saved_flags) unspill_flags(thread_);
    thread_.registers[rax] = thread_.spilled_rax;
    return std::exchange(thread_.registers[rcx], thread_.spilled_rcx);
  }

  // An exit that calls nothing keeps its counter, so that it needs no lock the next time.
  void count_path() {
    if (is_path_due_ && counter_ == 0) counter_ = exit_.counter;
    if (is_path_due_ && counter_ == 0) {
      const EngineLock lock;
      counter_ = counter_by_hand(path_);
      if (epoch_ == cache_epoch) store.exits[number_].counter = counter_;
    }
    if (counter_ != 0) {
      ++thread_.counter(counter_);
      add_progress(thread_, progress_);
    }
    calls_.push_inlined(exit_.inlined);
  }

  void follow_way() {
    const Way& way = exit_.way;
    switch (way.kind) {
      case WayKind::call:
        calls_.push(way.arc, thread_.registers[rsp]);
        return calls_.count_call(way.arc);
      case WayKind::tail_call:
        calls_.push_tail_call(way.arc);
        return calls_.count_call(way.arc);
      case WayKind::entry:
        calls_.push_tail_call(way.arc);
        return calls_.count_entry(way.arc);
      case WayKind::transfer:
        return follow_transfer(thread_, way.site);
      case WayKind::stale:
        return drop_stale_trace();
      case WayKind::syscall:
        return syscall();
      case WayKind::client_request:
        return serve_client_request(thread_);
      case WayKind::cpuid:
        return emulate_cpuid(thread_);
      case WayKind::xgetbv:
        return emulate_xgetbv(thread_);
      default:
        return;
    }
  }

  void finish_return() {
    const Way& way = exit_.way;
    uint64_t& stack_pointer = thread_.registers[rsp];
    count_path();
    if (!read_program(thread_.pc, stack_pointer)) {
      constexpr uint64_t page_fault = 14;
      thread_.pc = way.site;
      return raise_fault(thread_, SIGSEGV, SEGV_MAPERR, stack_pointer, page_fault, 0);
    }
    if (way.site != 0) thread_.last_site = way.site;
    stack_pointer += sizeof thread_.pc;
    // To the call stack, popping the arguments is the caller's doing.
    follow_transfer(thread_, way.site);
    stack_pointer += way.target;
  }

  void drop_stale_trace() const {
    const EngineLock lock;
    if (epoch_ == cache_epoch) drop_trace(exit_.trace);
  }

  void syscall() {
    const SyscallOutcome outcome = run_syscall(thread_);
    if (outcome == SyscallOutcome::done) return;
    thread_.pc = exit_.way.site;
    if (outcome == SyscallOutcome::restarts || counter_ == 0) return;
    --thread_.counter(counter_);
    thread_.ticks -= settings.ticks_per_instruction();
    thread_.cut = {.is_due = true,
                   .path = {path_.trace, path_.start, static_cast<uint8_t>(path_.end - 1)}};
  }

  Thread& thread_;
  const CallStack calls_{thread_};
  const uint32_t number_;
  Exit exit_;
  const bool is_path_due_;
  recording::Path path_;
  const Progress progress_;
  const bool has_got_hot_;
  const uint32_t epoch_;
  Slot counter_ = 0;
};

}  // namespace

bool handle_exit(Thread& thread) {
  Departure departure(thread);
  if (departure.link()) return true;
  departure.finish_by_hand();
  return false;
}

void finish_cut(Thread& thread) {
  const Cut cut = std::exchange(thread.cut, {});
  if (thread.is_counting) {
    const EngineLock lock;
    if (const Slot counter = counter_by_hand(cut.path); counter != 0) {
      ++thread.counter(counter);
      add_progress(thread, cut.progress);
    }
  }
  CallStack(thread).push_inlined(cut.inlined);
}

}  // namespace tally::engine

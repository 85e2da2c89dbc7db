#include "engine/signals/handler.h"

#include <cstring>
#include <iterator>

#include "engine/calls/call_stack.h"
#include "engine/signals/actions.h"
#include "engine/signals/signal_sets.h"
#include "engine/switch.h"
#include "engine/translate/code_store.h"
#include "engine/translate/recovery.h"

namespace tally::engine {
namespace {

bool is_pushf(const uint8_t* code) {
  while (*code == 0x66 || *code >> 4 == 4) ++code;  // operand size and REX
  return *code == 0x9c;
}

class Interrupted {
public:
  Interrupted(siginfo_t& info, KernelContext& context) : info_(info), context_(context) {}

  void handle() {
    const bool is_fault = (signal_bit(info_.si_signo) & fault_signals) != 0 && info_.si_code > 0;
    if (!is_fault) return handle_asynchronous();
    if (std::exchange(thread_.is_raising_fault, false)) {
      // If another signal is waiting, the dispatcher will come upon this fault again.
      if (thread_.has_signal == 0) keep_signal(true);
    } else if (info_.si_signo == SIGTRAP && info_.si_code == TRAP_TRACE) {
      handle_step();
    } else if (is_at(copy_checked_access)) {
      go_to(copy_checked_failure);
    } else if (!store.contains(pc()) || !(handle_overflow() || handle_fault())) {
      report(recording::engine_failed);
      give_up_signal(info_.si_signo);
    }
  }

private:
  greg_t& reg(int index) const { return context_.machine.gregs[index]; }
  uint64_t pc() const { return reg(REG_RIP); }
  bool is_at(const uint8_t* label) const { return pc() == address_of(label); }
  bool is_within(const uint8_t* first, const uint8_t* end) const {
    return address_of(first) <= pc() && pc() < address_of(end);
  }
  void go_to(const void* code) const { reg(REG_RIP) = static_cast<greg_t>(address_of(code)); }

  void set_stepping(bool is_on) const {
    thread_.is_stepping = is_on;
    thread_.steps_over_pushf = is_on && is_pushf(pointer(pc()));
    reg(REG_EFL) = is_on ? reg(REG_EFL) | x86::trap_flag : reg(REG_EFL) & ~greg_t{x86::trap_flag};
  }

  void go_to_dispatcher() const {
    set_stepping(false);
    go_to(reinterpret_cast<const void*>(&resume_program));
  }

  void keep_signal(bool is_fault) const {
    CaughtSignal& signal = thread_.signal;
    signal.info = info_;
    signal.mask = signal.mask_when_sent = context_.mask;
    signal.error = reg(REG_ERR);
    signal.trap = reg(REG_TRAPNO);
    signal.fault_address = reg(REG_CR2);
    signal.is_fault = is_fault;
    std::memcpy(signal.vector_state_layout,
                pointer(address_of(context_.machine.fpregs) + VectorStateLayout::offset),
                sizeof signal.vector_state_layout);
    thread_.has_signal = 1;
    context_.mask = all_signals & ~fault_signals;
  }

  void handle_asynchronous() const {
    if (thread_.has_signal != 0) {
      if (thread_.requeued_count < std::size(thread_.requeued))
        thread_.requeued[thread_.requeued_count++] = info_;
      return;
    }
    if (info_.si_signo == SIGSYS && info_.si_call_addr == gate_return)
      info_.si_call_addr = pointer(thread_.pc);
    keep_signal(false);
    if (is_within(enter_cache, enter_cache_end)) return go_to_dispatcher();
    if (is_within(gate_check, gate_return)) {
      const bool has_run = static_cast<uint64_t>(reg(REG_RCX)) == address_of(gate_return);
      reg(REG_RAX) = has_run ? SYSCALL_RESTARTS : SYSCALL_NOT_RUN;
      return go_to(gate_return);
    }
    approach_boundary();
  }

  void handle_step() const {
    if (thread_.steps_over_pushf) *pointer<uint16_t>(reg(REG_RSP)) &= ~x86::trap_flag;
    if (thread_.is_stepping) return approach_boundary();
    report(recording::single_stepping);
    set_stepping(false);
  }

  // Outside translated code nothing need be done: the engine looks for signals before it returns.
  void approach_boundary() const {
    if (store.contains(pc())) {
      const bool has_arrived = recover_state(thread_, context_.machine, Interruption::asynchronous);
      return has_arrived ? go_to_dispatcher() : set_stepping(true);
    }
    set_stepping(false);
    if (thread_.helper_stack - reg(REG_RSP) - 1 < thread_area::stack_size) {
      uint64_t& return_address = *pointer<uint64_t>(thread_.helper_stack - 8);
      thread_.helper_return = std::exchange(return_address, address_of(step_after_helper));
      thread_.is_stepping = true;
    }
  }

  // Translated code is then on the shadow stack, at the first push of a frame.
  bool handle_overflow() const {
    const uint64_t guard =
        address_of(&thread_.at<uint8_t>(thread_area::shadow_stack_limit())) - page_size;
    if (info_.si_signo != SIGSEGV || address_of(info_.si_addr) - guard >= page_size) return false;
    if (thread_.is_counting) thread_.ticks = reg(REG_R11);
    thread_.top = pointer<Frame>(reg(REG_RSP));
    CallStack(thread_).recover_from_overflow();
    reg(REG_RSP) = static_cast<greg_t>(address_of(thread_.top));
    return true;
  }

  bool handle_fault() const {
    constexpr greg_t overflow_trap = 4;
    const bool has_run = info_.si_signo == SIGTRAP || reg(REG_TRAPNO) == overflow_trap;
    const uint64_t host = pc();
    if (!recover_state(thread_, context_.machine,
                       has_run ? Interruption::trap : Interruption::fault))
      return false;
    if (address_of(info_.si_addr) == host) info_.si_addr = pointer(thread_.pc);
    // With another signal waiting, that one goes first and the instruction will fault again.
    if (thread_.has_signal == 0) keep_signal(true);
    go_to_dispatcher();
    return true;
  }

  Thread& thread_ = current_thread();
  siginfo_t& info_;
  KernelContext& context_;
};

}  // namespace

void catch_signal(int /*number*/, siginfo_t* info, void* context) {
  Interrupted(*info, *static_cast<KernelContext*>(context)).handle();
}

}  // namespace tally::engine

// What happens when a patched function is entered and when it returns. Only the outermost call of
// an allocator counts: what that allocates for itself is its own business.

#include <bit>

#include "freestanding/file.h"
#include "freestanding/sandbox.h"
#include "runtime/heap/ledger.h"
#include "runtime/heap/modules.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const char tally_heap_return[];
[[gnu::used]] tally::heap::StartBlock tally_heap_start_block;
}

namespace tally::heap {
namespace {

// As entries.S saves them.
struct SavedRegisters {
  uint64_t arguments[6];
  uint64_t r10, r11, result, fp;
};

// What entries.S is to do with the function.
enum class Next : uint32_t { run, follow, skip };

// Marks the time in which a signal handler must leave the thread's records alone.
class Busy {
public:
  Busy(Thread& thread, const uint64_t* slot) : thread_(thread) {
    thread.busy_at = address_of(slot);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
  ~Busy() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_.busy_at = 0;
  }

private:
  Thread& thread_;
};

void count_missed_call() {
  if (Ledger::if_open() != nullptr) ++process().missed_calls;
}

// A signal handler has interrupted the recorder. Returns whether it has since jumped away for good.
[[gnu::noinline]] bool recovers(Thread& thread, const uint64_t* slot) {
  count_missed_call();
  stack_t signal_stack{};
  system_call(SYS_sigaltstack, 0, &signal_stack);
  constexpr uint64_t smallest_signal_frame = 1024;
  if (address_of(slot) + smallest_signal_frame < thread.busy_at ||
      (signal_stack.ss_flags & SS_ONSTACK) != 0)
    return false;
  uint32_t holder = thread.number;
  if (Ledger::if_open() != nullptr) process().lock.compare_exchange_strong(holder, 0);
  thread.walker.forget_stack();
  thread.call.old_block = 0;
  return true;
}

bool holds_own_return(Thread& thread, const uint64_t* slot) {
  return thread.walker.is_readable(address_of(slot)) && *slot == address_of(tally_heap_return);
}

// The call will return straight to its caller, if it returns.
[[gnu::noinline]] void give_up_call(Thread& thread) {
  OpenCall& call = thread.call;
  if (is_readable(address_of(call.slot)) && *call.slot == address_of(tally_heap_return))
    *call.slot = call.return_address;
  if (Ledger* const ledger = Ledger::for_thread(thread); ledger != nullptr && call.old_block != 0)
    ledger->put_back(thread, call.old_block);
  thread.given_up[thread.given_up_count++ % std::size(thread.given_up)] = call;
  call.slot = nullptr;
}

[[gnu::always_inline]] inline bool is_inside_allocator(Thread& thread, const uint64_t* slot) {
  const uint64_t* const outer = thread.call.slot;
  if (outer == nullptr) return false;
  if (slot <= outer && holds_own_return(thread, outer)) return true;
  give_up_call(thread);
  return false;
}

uint64_t size_asked(Hook hook, const SavedRegisters& registers) {
  uint64_t size = hook.size != Hook::no_argument ? registers.arguments[hook.size] : hook.fixed_size;
  if (hook.count != Hook::no_argument &&
      __builtin_mul_overflow(size, registers.arguments[hook.count], &size))
    return UINT64_MAX;
  return size;
}

// Not files, nor threads' stacks, nor addresses that are only reserved.
bool maps_anonymous_memory(const SavedRegisters& registers) {
  return (registers.arguments[3] & (MAP_ANONYMOUS | MAP_STACK)) == MAP_ANONYMOUS &&
         static_cast<int>(registers.arguments[2]) != PROT_NONE;
}

[[gnu::always_inline]] inline Next open_call(Thread& thread, Ledger& ledger, Hook hook,
                                             uint64_t* slot, const SavedRegisters& registers) {
  if (is_inside_allocator(thread, slot)) return Next::run;
  OpenCall& call = thread.call;
  call.hook = hook;
  call.size = size_asked(hook, registers);
  call.pointer = hook.pointer != Hook::no_argument ? registers.arguments[hook.pointer] : 0;
  call.old_block = 0;
  const auto kind = static_cast<HookKind>(hook.kind);
  if (kind == HookKind::reallocate && call.pointer != 0)
    call.old_block = ledger.set_aside(thread, call.pointer, hook.is_pool);
  if (kind == HookKind::map) call.is_anonymous = maps_anonymous_memory(registers);
  if (kind == HookKind::remap) call.old_size = registers.arguments[1];
  call.return_address = std::exchange(*slot, address_of(tally_heap_return));
  call.slot = slot;
  return Next::follow;
}

[[gnu::always_inline]] inline void close_call(Thread& thread, Ledger& ledger, uint64_t result,
                                              const FrameState& caller) {
  OpenCall& call = thread.call;
  switch (static_cast<HookKind>(call.hook.kind)) {
    case HookKind::map:
    case HookKind::remap:
      if (!is_error(static_cast<int64_t>(result))) ledger.mapped(thread, result, caller);
      return;
    case HookKind::allocate_into:
      result = static_cast<int>(result) == 0 ? *pointer<uint64_t>(call.pointer) : 0;
      break;
    case HookKind::duplicate:
      call.size = result != 0 ? __builtin_strlen(pointer<char>(result)) + 1 : 0;
      break;
    default:
      break;
  }
  result != 0 ? ledger.allocated(thread, result, caller) : ledger.failed(thread);
}

// A coroutine may have taken the call to another thread.
[[gnu::noinline]] uint64_t lost_return_address(const Thread* own, const uint64_t* slot) {
  count_missed_call();
  for (size_t age = 1; own != nullptr && age <= std::size(own->given_up); ++age) {
    const OpenCall& call = own->given_up[(own->given_up_count - age) % std::size(own->given_up)];
    if (call.slot == slot) return call.return_address;
  }
  for (const Thread* thread : threads_by_number) {
    if (thread != nullptr && thread->call.slot == slot) return thread->call.return_address;
  }
  __builtin_trap();
}

// tally traces the thread through this one call, and puts a recorder into the new program.
void have_exec_followed(int folder, const char* path) {
  if (!is_readable(address_of(path))) return;
  Question question(Request::follow_exec);
  if (!question) {
    session().problems |= exec_out_of_reach;
    return;
  }
  question->numbers[0] = static_cast<uint64_t>(folder);
  copy_text(question->text, sizeof question->text, path);
  question.ask();
}

void end_process(const uint64_t* slot) {
  Ledger* const ledger = Ledger::if_open();
  if (ledger == nullptr || process().pid != system_call(SYS_getpid)) return;  // a child of vfork
  Thread* const thread = current_thread();
  if (thread == nullptr || (thread->busy_at != 0 && !recovers(*thread, slot))) return;
  const Busy busy(*thread, slot);
  ledger->close(*thread);
}

[[gnu::noinline]] void take_notice(Hook hook, const uint64_t* slot, SavedRegisters& registers) {
  const auto kind = static_cast<HookKind>(hook.kind);
  auto& [first, second, third, fourth, fifth, sixth] = registers.arguments;
  if (Ledger::if_cleaning() != nullptr) return;
  if (kind == HookKind::modules_changed) refresh_modules();
  if (kind == HookKind::process_ends) end_process(slot);
  if (kind == HookKind::calls_prctl) admit_own_calls(SYS_prctl, first, second, third);
  if (kind == HookKind::calls_syscall)
    admit_own_calls(static_cast<int64_t>(first), second, third, fourth);
  if (kind != HookKind::execs && kind != HookKind::execs_at) return;
  const char* path =
      hook.pointer != Hook::no_argument ? pointer<char>(registers.arguments[hook.pointer]) : "";
  // A search of PATH tries many that are not there.
  if (kind == HookKind::execs && system_call(SYS_faccessat, AT_FDCWD, path, F_OK) == -ENOENT)
    return;
  end_process(slot);
  have_exec_followed(kind == HookKind::execs ? AT_FDCWD : static_cast<int>(first), path);
}

}  // namespace

extern "C" void tally_heap_on_start() {
  if (attach_to_session(tally_heap_start_block.session_path) && Ledger::prepare())
    refresh_modules();
}

extern "C" Next tally_heap_on_enter(uint32_t number, uint64_t* slot, SavedRegisters& registers) {
  const auto hook = std::bit_cast<Hook>(number);
  const auto kind = static_cast<HookKind>(hook.kind);
  if (kind == HookKind::release && registers.arguments[hook.pointer] == 0) return Next::run;
  if (kind == HookKind::modules_changed || kind > HookKind::reads_stack) {
    take_notice(hook, slot, registers);
    return Next::run;
  }
  Thread* const thread = current_thread();
  if (thread == nullptr) count_missed_call();
  if (thread == nullptr) return Next::run;
  if (kind == HookKind::reads_stack) {
    if (thread->busy_at != 0 || thread->call.slot == nullptr) return Next::run;
    const Busy busy(*thread, slot);
    const bool is_thrown_out = holds_own_return(*thread, thread->call.slot);
    if (Ledger* const ledger = Ledger::for_thread(*thread); ledger != nullptr && is_thrown_out) {
      ledger->failed(*thread);
      thread->call.old_block = 0;
    }
    give_up_call(*thread);
    return Next::run;
  }
  Ledger* const ledger = Ledger::for_thread(*thread);
  if (ledger == nullptr) {
    // The allocator's locks may be held by threads that the copy does not have.
    if (Ledger::if_cleaning() == nullptr || kind != HookKind::release) return Next::run;
    Ledger::if_cleaning()->cleaned(registers.arguments[hook.pointer]);
    return Next::skip;
  }
  if (thread->busy_at != 0 && !recovers(*thread, slot)) return Next::run;
  const Busy busy(*thread, slot);
  if (kind < HookKind::unmap) return open_call(*thread, *ledger, hook, slot, registers);
  if (kind == HookKind::release) {
    ledger->released(*thread, registers.arguments[hook.pointer], hook.is_pool);
  } else {
    ledger->unmapped(*thread, registers.arguments[0], registers.arguments[1]);
  }
  return Next::run;
}

extern "C" void tally_heap_on_return(uint64_t* slot, const SavedRegisters& registers) {
  Thread* const thread = current_thread();
  if (thread == nullptr || thread->call.slot != slot) {
    *slot = lost_return_address(thread, slot);
    return;
  }
  const Busy busy(*thread, slot);
  *slot = thread->call.return_address;
  thread->call.slot = nullptr;
  if (Ledger* const ledger = Ledger::for_thread(*thread))
    close_call(*thread, *ledger, registers.result, {*slot, address_of(slot + 1), registers.fp});
}

}  // namespace tally::heap

// What the engine does between two stretches of translated code.

#include <sys/mman.h>

#include <algorithm>

#include "engine/calls/call_stack.h"
#include "engine/calls/collection.h"
#include "engine/code/code_map.h"
#include "engine/departure.h"
#include "engine/signals/delivery.h"
#include "engine/switch.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/recovery.h"

namespace tally::engine {

using namespace x86;

namespace {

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
  if (const bool counts = should_count(thread); counts != thread.is_counting) {
    CallStack(thread).settle();
    thread.is_counting = counts;
  }
  const uint64_t key = thread.pc << 1 | uint64_t{thread.is_counting};
  auto& recent = thread.recent_code[hash_of(key) >> 57];
  if (recent.key != key || recent.trace == 0) {
    Destination target;
    {
      const EngineLock lock;
      make_room_in_cache();
      target = find_destination(thread.pc, 0, false, thread.is_counting);
      if (target.is_valid() && target.trace == 0) target.trace = emit_planned_trace(store.warm);
    }
    recent = {key, target.trace};
    if (!target.is_valid()) {
      raise_fetch_fault(thread, target.problem);
      return false;
    }
  }
  thread.is_in_cache = true;
  if (cache_generation != generation) {
    thread.is_in_cache = false;
    return false;
  }
  if (std::exchange(thread.seen_epoch, cache_epoch) != cache_epoch)
    CallStack(thread).forget_resumes();
  const Trace& trace = store.traces[recent.trace];
  thread.host = store.at(trace.body);
  give_registers(thread, trace.lent);
  return true;
}

}  // namespace
}  // namespace tally::engine

using namespace tally::engine;

void dispatch(Thread& thread) {
  if (thread.exit != 0 && handle_exit(thread)) return;
  thread.is_in_cache.store(false, std::memory_order_release);
  do {
    if (thread.cut.is_due) finish_cut(thread);
    while (thread.has_signal != 0) deliver_signal(thread);
  } while (!prepare_to_enter(thread));
}

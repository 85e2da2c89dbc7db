#pragma once

// The translated code, and the tables that describe it. Changing any of it needs the EngineLock;
// a thread that is in the cache may read the tables without.

#include "engine/support/containers.h"
#include "engine/thread.h"
#include "x86/assembler.h"

namespace tally::engine {

// A place in the code cache.
using CodeOffset = uint32_t;

enum class ExitKind : uint8_t {
  none,
  // The program's state is in its registers.
  next,  // falls through, and so is never a tail call
  jump,
  syscall,
  client_request,
  cpuid,
  xgetbv,
  // In the middle of a call; see call_emitter.h.
  call,
  // rax and the flags are spilled.
  ret,
  // So is rcx, which for the first three holds the target.
  indirect_jump,
  indirect_call,
  transfer,  // an indirect jump that only the engine can follow
  stale,
  // Never taken: it stands for one target of an indirect branch, in that target's incoming list.
  edge,
};

// A way out of a trace. Until it is linked to its target's translation it leads to a stub that
// leaves the cache with the exit's number.
struct Exit {
  uint64_t target = 0;  // of an indirect call, its return address
  uint64_t site = 0;
  CodeOffset link = 0;  // of the jump's distance; for an edge, of its guard's
  CodeOffset stub = 0;
  uint32_t next_incoming = 0;
  uint32_t detail = 0;  // a call's arc, a system call's block, or an IndirectSite
  ExitKind kind = ExitKind::none;
  bool is_counting = false;
  bool is_linked = false;
  uint8_t instruction = 0;  // a system call's index in its block; not 0 for a jump by the PLT
};

// Translated code finds an edge by `jmp [table + (target & mask)]`. The edge's guard checks the
// target, and on a mismatch jumps to the next edge of the chain or to the exit.
struct IndirectSite {
  uint64_t table;
  uint32_t mask;
  uint32_t exit;
  uint64_t only_entry;  // the first table
  uint32_t newest_edge;
  uint32_t edge_count;
};

// One instruction of a trace, for mapping a signal's context back to the program's.
struct Step {
  uint16_t offset;  // in the trace's code
  uint8_t length;
  x86::Reg scratch;  // in Thread::spilled_rcx while the instruction runs
  bool is_boundary : 1;
  bool r11_is_programs_at_start : 1;
  bool r11_is_programs_inside : 1;
  bool is_call : 1;
  bool is_repeated : 1;
  uint8_t reads : 2;
  uint8_t writes : 2;
};

struct TraceBlock {
  Slot counter;
  uint16_t ticked_at;   // the offset from which r11 includes the block
  uint16_t counted_at;  // the offset from which its counter does
  uint16_t guard;       // of the continuation, if it ends in a call
  uint8_t step_count;
  uint8_t plt_instructions;
  recording::CountedEvent branch_event;  // `instructions` if none
};

// Blocks that follow each other in the program, entered only at the top or by a return.
struct Trace {
  uint64_t start;
  uint32_t size;
  CodeOffset body;
  CodeOffset called_entry;  // 0 until it is called
  uint32_t first_step;
  uint32_t first_block;
  uint32_t first_incoming;
  uint32_t next_on_page;
  uint16_t code_size;
  uint8_t block_count;
  bool is_counting : 1;
  bool is_dead : 1;
  bool is_function_entry : 1;
};

// Code that all translations share.
struct Routines {
  const uint8_t* leave[2];  // by whether r9 and r10 are taken
  const uint8_t* return_from_tail_call;
  const uint8_t* save_totals;
  const uint8_t* charge_totals;
  const uint8_t* cache_miss[2];  // by whether it is for data
  const uint64_t* helpers;
};

struct CodeStore {
  uint8_t* base = nullptr;
  x86::Assembler hot{nullptr};
  x86::Assembler cold{nullptr};
  uint8_t* data = nullptr;
  Routines routines{};

  // In the order of their code. Element 0 of the first two is unused.
  StableArray<Trace, 1 << 23> traces;
  StableArray<Exit, 1 << 24> exits;
  StableArray<Step, 1 << 27> steps;
  StableArray<TraceBlock, 1 << 24> blocks;

  void reserve_space();
  void clear();
  bool has_room() const;
  bool contains(uint64_t address) const;
  // Zeroed, and within reach of the code.
  void* allocate_data(size_t size);

  CodeOffset offset_of(const void* code) const { return static_cast<const uint8_t*>(code) - base; }
  uint8_t* at(CodeOffset offset) const { return base + offset; }
};

extern CodeStore store;

// Pads with prefixes so that the next branch, whose opcode has this size, can be changed while
// other threads run it.
inline void align_for_patching(x86::Assembler& a, size_t opcode_size) {
  while ((address_of(a.position()) + opcode_size) % 16 > 12 ||
         address_of(a.position()) % 16 + opcode_size > 16) {
    a.raw(0x2e);
  }
}

void redirect(CodeOffset link, const uint8_t* target);
// Turns the `jne` with this distance into a jump that is always taken.
void break_guard(CodeOffset link);

// Registers an exit and emits its stub.
uint32_t add_exit(Exit exit);

}  // namespace tally::engine

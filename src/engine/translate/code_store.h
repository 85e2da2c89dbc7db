#pragma once

// The translated code, and the tables that describe it. Changing any of it needs the EngineLock;
// a thread that is in the cache may read the tables without.

#include <span>

#include "engine/support/containers.h"
#include "engine/thread.h"
#include "x86/assembler.h"

namespace tally::engine {

// A place in the code cache.
using CodeOffset = uint32_t;

enum class WayKind : uint8_t {
  none,
  // To a known target. The first two become one of the next three when they are first taken.
  jump,
  fall_through,
  local,      // stays in the function
  tail_call,  // see Crossing for these two
  entry,
  call,  // the program's return address has been pushed
  ret,   // and is still there
  // The target is in rcx. The program's rax and rcx are spilled.
  indirect_jump,
  indirect_call,
  stub_jump,  // a tail call through the PLT
  transfer,   // an indirect jump that only the engine can follow
  // The engine has to do something, after which the program goes on at the target.
  syscall,
  client_request,
  cpuid,
  xgetbv,
  stale,     // the code has changed; rax, rcx and the flags are spilled
  returned,  // to where the shadow stack did not expect
};

// How control goes on from a block.
struct Way {
  uint64_t target = 0;  // of a return, the size of the arguments that it pops
  uint64_t site = 0;    // for a call through the PLT, that of the call and not of the stub
  Slot arc = 0;         // of a call, tail call or entry, once it has been taken
  WayKind kind = WayKind::none;
  uint8_t site_length = 0;
  bool jumps = false;  // it is the taken side of a branch, or a jump within a function

  uint64_t return_address() const {
    return kind == WayKind::tail_call || kind == WayKind::entry ? 0 : site + site_length;
  }
  bool is_indirect() const { return kind >= WayKind::indirect_jump && kind <= WayKind::transfer; }
  bool enters_function() const { return kind >= WayKind::tail_call && kind <= WayKind::call; }
};

// A way out of a trace. At first it leads to a stub that leaves the cache with the exit's number.
// The engine then links it to an edge: code that counts the path so far, opens the frames that are
// due, and goes on to the target's translation.
struct Exit {
  Way way;
  uint32_t trace = 0;
  InlinedId inlined = 0;  // the calls that are open and have no frames
  CodeOffset link = 0;  // the distance of the jump that leads here, or of an indirect edge's guard
  CodeOffset stub = 0;
  CodeOffset edge = 0;   // 0 unless it is linked
  CodeOffset table = 0;  // the IndirectSite that it is, or is one target of
  uint32_t older = 0;    // the next of that site's targets
  Slot heat = 0;         // the narrow counter of its first edge
  Slot counter = 0;      // the wide one
  uint8_t start = 0;     // of the path that is still to be counted
  uint8_t end = 0;
  x86::RegisterSet lent = 0;
  bool leaves : 1 = true;  // as in Path
  bool is_guarded_jump : 1 = false;
  bool is_jump : 1 = false;         // and not a branch
  bool is_in_call : 1 = false;      // what leads here is the call that opens a frame
  bool is_counted : 1 = false;      // nothing is left to count
  bool is_hot : 1 = false;          // its target deserves the second tier
  bool has_lost_flags : 1 = false;  // they were dead, and have been overwritten
  bool has_saved_flags : 1 = false;

  bool is_indirect_target() const { return table != 0 && !way.is_indirect(); }
};

// A list of the exits that are linked to one trace.
struct Link {
  uint32_t exit;
  uint32_t next;
};

// One instruction of a trace, for mapping a signal's context back to the program's.
struct Step {
  uint16_t offset;  // in the trace's code
  uint8_t length;
  x86::Reg scratch;  // in Thread::spilled_rcx while the instruction runs
  bool is_boundary : 1;
  bool borrows_ticks : 1;  // r11 is the program's while the instruction runs
  bool is_repeated : 1;
  bool is_conditional : 1;
  bool is_indirect : 1;
  bool is_other_branch : 1;
  uint8_t reads : 2;
  uint8_t writes : 2;
};

struct TraceBlock {
  uint64_t start;
  uint32_t record;     // its number in the log
  uint32_t side_exit;  // of its conditional branch, or 0
  InlinedId inlined;
  uint8_t step_count;
  uint8_t counted_steps;  // those of the trace that have been counted before it
};

// One path through the program, entered only at the top.
//
// The first tier follows fall-throughs, up to the first jump, call or return. Where its edges get
// hot, the second tier follows the likelier side of each branch, through jumps, calls and returns.
struct Trace {
  uint64_t start;
  InlinedId inlined;  // the calls that are open at its start
  // In the first tier, the number of the program's bytes. In the second, a `module_bit` for each
  // file that it has code of.
  uint32_t extent;
  CodeOffset body;
  CodeOffset called_entry;  // 0 until it is called
  CodeOffset guard;         // of the continuation that runs on into it, or 0
  uint32_t record;          // its number in the log
  uint32_t first_step;
  uint32_t first_block;
  uint32_t last_exit;
  uint32_t first_link;
  uint32_t next_on_page;  // in the second tier, the next of all
  uint16_t code_size;
  x86::RegisterSet lent;  // the taken registers that hold the program's values throughout
  uint8_t block_count;
  bool is_counting : 1;
  bool is_hot : 1;
  bool is_dead : 1;
  bool needs_flags : 1;  // they are live at its start

  std::span<const TraceBlock> blocks() const;
};

constexpr uint32_t module_bit(uint32_t module) { return 1U << module % 32; }

// Code that all translations share.
struct Routines {
  const uint8_t* leave;
  const uint8_t* open_totals;
  const uint8_t* close_totals;
  const uint64_t* helpers;
};

struct CodeArea {
  x86::Assembler code{nullptr};
  StableArray<uint32_t, 1 << 23> traces;  // in the order of their code
};

struct CodeStore {
  uint8_t* base = nullptr;
  // What hot edges lead to lies close together. Stubs and rare cases are out of the way of both.
  CodeArea warm;
  CodeArea hot;
  x86::Assembler cold{nullptr};
  uint8_t* data = nullptr;
  Routines routines{};

  // Element 0 of the first three is unused.
  StableArray<Trace, 1 << 23> traces;
  StableArray<Exit, 1 << 24> exits;
  StableArray<Link, 1 << 24> links;
  StableArray<Step, 1 << 27> steps;
  StableArray<TraceBlock, 1 << 24> blocks;

  void reserve_space();
  // Zeroes the code and its data, and asks for huge pages.
  void renew_pages() const;
  // A fork would otherwise copy, and its child free, 512 entries for each page that is begun.
  void shed_spare_pages() const;
  void clear();
  void keep_in(Archive& archive);
  bool has_room() const;
  bool contains(uint64_t address) const;
  // Zeroed, and within reach of the code.
  void* allocate_data(size_t size);

  CodeArea& area(bool is_hot) { return is_hot ? hot : warm; }
  // Null outside the traces, as in an edge.
  const Trace* trace_around(const uint8_t* code) const;
  CodeOffset offset_of(const void* code) const { return static_cast<const uint8_t*>(code) - base; }
  uint8_t* at(CodeOffset offset) const { return base + offset; }
};

extern CodeStore store;

inline std::span<const TraceBlock> Trace::blocks() const {
  return {&store.blocks[first_block], block_count};
}

// Pads with prefixes so that the next branch, whose opcode has this size, can be changed while
// other threads run it.
inline void align_for_patching(x86::Assembler& a, size_t opcode_size) {
  while (address_of(a.position()) % 16 + opcode_size + sizeof(int32_t) > 16) a.raw(0x2e);
}

void redirect(CodeOffset link, const uint8_t* target);
// Where the exit goes. A jump to the very next instruction becomes a no-op.
void lead(const Exit& exit, CodeOffset target);
// A guard is a `jne`, which this returns the place of the distance of.
CodeOffset emit_guard(x86::Assembler& a, const uint8_t* on_mismatch);
// Turns a guard into a jump that is always taken.
void break_guard(CodeOffset link);

// Registers an exit and emits its stub, or the rest of it if `exit.stub` is set.
uint32_t add_exit(Exit exit);
// These also emit the jump that leads to it.
uint32_t emit_exit(x86::Assembler& a, const Exit& exit);
uint32_t emit_exit_if(x86::Assembler& a, x86::Condition condition, const Exit& exit);

}  // namespace tally::engine

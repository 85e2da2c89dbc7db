#pragma once

// The extent in which the engine says what it translated, and so what each slot counts. Records
// follow the header, each aligned to 8 bytes. A forked child goes on in a log of its own, and so
// does a process that starts with the translations of another.
//
// A trace is a run of blocks. Only the ways out of a trace have counters: each counts one path,
// from the trace's start to that place. Blocks, traces and inlined calls are numbered in the order
// of their records.

#include "recording/thread_slab.h"

namespace tally::recording {

struct LogOrigin {
  uint32_t parent = 0;  // the extent of the log that this one continues, or 0
  uint64_t parent_size = 0;
  bool starts_program = false;  // its first record is then a command
};

struct LogHeader {
  std::atomic<ExtentKind> kind;
  std::atomic<bool> is_saved;  // with its translations, so that any later log may continue it
  LogOrigin origin;
  std::atomic<uint64_t> size;  // up to the end of the last whole record
};

// Module 0 is generated code, by run-time address. The others are files, by link-time address.
struct CodeAddress {
  uint64_t address = 0;
  uint32_t module = 0;
  uint32_t unused = 0;
  bool operator==(const CodeAddress&) const = default;
};

enum class RecordKind : uint8_t { command, block, trace, path, function, arc, inlined, region };

struct RecordHeader {
  RecordKind kind;
  uint32_t size : 24;
};

// Followed by the arguments, each with its NUL.
struct CommandRecord {
  static constexpr auto kind = RecordKind::command;
  RecordHeader header;
  uint32_t text_size;
};

struct InstructionSummary {
  uint8_t length : 4;
  uint8_t reads : 2;
  uint8_t writes : 2;
};

// Straight-line code. Followed by its summaries and its bytes.
struct BlockRecord {
  static constexpr auto kind = RecordKind::block;
  enum class Ending : uint8_t { other, jump, branch, indirect };

  RecordHeader header;
  uint32_t module;
  uint64_t address;
  int32_t target_distance;  // from the block's end
  uint16_t byte_count;
  uint8_t instruction_count;
  Ending ending;

  const InstructionSummary* summaries() const {
    return reinterpret_cast<const InstructionSummary*>(this + 1);
  }
  const char* bytes() const {
    return reinterpret_cast<const char*>(summaries() + instruction_count);
  }
};

// Says that the next slot from `first_miss_slot` counts this event for this instruction of a trace.
struct MissSlot {
  uint8_t instruction;
  CountedEvent event;  // `most_events` for a slot that is no counter
};

// Followed by its parts and its MissSlots.
// A bit of the arc in a trace or a path: it leads into a function's middle, and is no call.
constexpr Slot without_call = 1;

struct TraceRecord {
  static constexpr auto kind = RecordKind::trace;
  // A block, and how the trace goes on from it.
  struct Part {
    uint32_t block;
    uint32_t inlined;  // the call that it runs in, or 0
    Slot arc : 31;     // that is called, or 0
    uint32_t jumps : 1;
  };

  RecordHeader header;
  Slot first_miss_slot;
  uint16_t part_count;
  uint16_t miss_slot_count;

  const Part* parts() const { return reinterpret_cast<const Part*>(this + 1); }
  const MissSlot* miss_slots() const {
    return reinterpret_cast<const MissSlot*>(parts() + part_count);
  }
};

// The instructions of a trace from `start` up to `end`.
struct Path {
  uint32_t trace = 0;
  uint8_t start = 0;
  uint8_t end = 0;
  // Whether it has a way out of its own, which `jumps` and the record then describe. If not, it
  // stopped while it was following the trace.
  bool leaves = false;
  bool jumps = false;
};

// After an indirect jump within a function it is followed by the target's CodeAddress.
struct PathRecord {
  static constexpr auto kind = RecordKind::path;
  RecordHeader header;
  Slot counter;
  Path path;
  Slot arc;  // that is called, or 0
  // 0 for a counter of 64 bits. Any other has 16, and goes up by this much.
  uint32_t narrow_step;
};

// Functions, and arcs with regions, have their slots in the order of their records.
struct FunctionRecord {
  static constexpr auto kind = RecordKind::function;
  RecordHeader header;
  Slot slot;
  CodeAddress entry;
};

struct ArcRecord {
  static constexpr auto kind = RecordKind::arc;
  RecordHeader header;
  Slot slot;
  CodeAddress site;  // all zero if nothing called
  Slot function;
};

// A call whose callee runs within the caller's trace. No running total is taken for it: it costs
// what its blocks do. The first one is number 1.
struct InlinedRecord {
  static constexpr auto kind = RecordKind::inlined;
  RecordHeader header;
  uint32_t caller;
  Slot arc;
  bool is_outermost;
};

// Followed by the name, with its NUL.
struct RegionRecord {
  static constexpr auto kind = RecordKind::region;
  RecordHeader header;
  Slot slot;
  Slot parent;
};

}  // namespace tally::recording

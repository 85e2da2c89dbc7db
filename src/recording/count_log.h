#pragma once

// The extent in which the engine says what it translated, and so what each slot counts. Records
// follow the header, each aligned to 8 bytes. A forked child goes on in a log of its own.

#include "recording/thread_slab.h"

namespace tally::recording {

struct LogHeader {
  std::atomic<ExtentKind> kind;
  uint32_t parent;  // the extent of the log that this one continues, or 0
  uint64_t parent_size;
  std::atomic<uint64_t> size;  // up to the end of the last whole record
};

// Module 0 is generated code, by run-time address. The others are files, by link-time address.
struct CodeAddress {
  uint64_t address = 0;
  uint32_t module = 0;
  uint32_t unused = 0;
  bool operator==(const CodeAddress&) const = default;
};

enum class RecordKind : uint8_t { command, block, cut, function, arc, jump, region };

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

// Says that the next slot from `first_miss_slot` counts this event for this instruction.
struct MissSlot {
  uint8_t instruction;
  CountedEvent event;
};

// Straight-line code with one counter. Followed by its summaries, its bytes and its MissSlots.
struct BlockRecord {
  static constexpr auto kind = RecordKind::block;
  enum class Ending : uint8_t { other, jump, branch, call, indirect };

  RecordHeader header;
  uint32_t module;
  uint64_t address;
  Slot counter;  // 0 for a PLT stub, which runs as often as the end of the block before it
  Slot related;  // of a branch, the counter of its fall-through; of a call, its arc
  Slot first_miss_slot;
  int32_t target_distance;  // from the block's end
  uint16_t byte_count;
  uint16_t miss_slot_count;
  uint8_t instruction_count;
  Ending ending;

  const InstructionSummary* summaries() const {
    return reinterpret_cast<const InstructionSummary*>(this + 1);
  }
  const char* bytes() const {
    return reinterpret_cast<const char*>(summaries() + instruction_count);
  }
  const MissSlot* miss_slots() const {
    return reinterpret_cast<const MissSlot*>(bytes() + byte_count);
  }
};

// Counts how often a block was entered but left, for a signal, before this instruction ran.
struct CutRecord {
  static constexpr auto kind = RecordKind::cut;
  RecordHeader header;
  Slot block;  // its counter
  Slot counter;
  uint32_t instruction;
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

// One target of an indirect jump.
struct JumpRecord {
  static constexpr auto kind = RecordKind::jump;
  RecordHeader header;
  Slot counter;
  CodeAddress from;
  CodeAddress to;
};

// Followed by the name, with its NUL.
struct RegionRecord {
  static constexpr auto kind = RecordKind::region;
  RecordHeader header;
  Slot slot;
  Slot parent;
};

}  // namespace tally::recording

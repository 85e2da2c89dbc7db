#pragma once

// What counting lines needs to know of machine code. It reads x86-64's, wherever tally runs, since
// only that is counted by instruction.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tally::processor {

// Where control goes after an instruction. A call, like a trap, may never come back.
enum class Flow : uint8_t { next, call, branch, jump, indirect_jump, ret };

enum class Work : uint8_t {
  nop,
  transfer,  // of a constant, between registers, or to and from the stack
  load,
  computation,
  comparison,
  selection,  // of one value or another, without a branch
  store,
  control,
  second_branch,  // of a test that needs two, as a comparison with NaN does
};

// Where a switch keeps its targets.
struct JumpTable {
  uint64_t address = 0;
  bool is_relative = false;
};

struct Operation {
  uint8_t length = 0;  // 0 for bytes that are no instruction
  Flow flow = Flow::next;
  Work work = Work::nop;
  bool is_vector = false;        // it computes or stores several values at once
  bool is_step = false;          // it adds to an integer, or subtracts from it
  bool uses_stack_slot = false;  // at a fixed distance from the stack pointer
  uint16_t name = 0;             // copies of an instruction have the same, whatever their operands
  uint64_t target = 0;           // of a direct call, jump or branch
};

// It remembers encodings, since most of them repeat.
class OperationReader {
public:
  // `code` starts at `address`, and may end anywhere.
  Operation read(std::string_view code, uint64_t address);
  // The table that this instruction would name, if an indirect jump followed it.
  std::optional<JumpTable> table_named_by(std::string_view code, uint64_t address);

private:
  struct Encoding {
    uint64_t start = 0;  // its bytes before any displacement or immediate
    uint8_t start_length = 0;
    uint8_t distance_size = 0;  // of the number at its end that gives a target or a table
    bool is_relative = false;
    bool may_name_table = false;
    Operation operation;
  };
  static Encoding decode(std::string_view code);
  const Encoding& encoding_of(std::string_view code);

  std::vector<Encoding> encodings_;  // by a hash of their starts
};

// A quick test that every vector operation passes.
bool may_be_vector_operation(std::string_view code);

// Where an entry of the table leads. `entries` starts with the table's first.
std::optional<uint64_t> table_target(const JumpTable& table, std::string_view entries,
                                     size_t index);

// How the function that starts with `code` begins.
enum class Prologue : uint8_t { frameless, frame, frame_and_saved_registers };
Prologue prologue_of(std::string_view code);

}  // namespace tally::processor

#pragma once

// What the notes (.gcno) and the data (.gcda) of one compiled unit say.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tally::gcov {

constexpr uint32_t entry_block = 0;
constexpr uint32_t exit_block = 1;

struct FlowArc {
  uint32_t from = 0;
  uint32_t to = 0;
  bool counted = false;  // it has a counter; the other arcs' counts follow from those
  bool fake = false;     // from a call that may not return, or to where setjmp returns again
  bool falls_through = false;
  int64_t count = 0;
};

// A block's lines in one file, in the order of its statements.
struct LineRun {
  std::string_view file;
  std::vector<uint32_t> lines;
};

struct FlowBlock {
  std::vector<uint32_t> arcs_in;
  std::vector<uint32_t> arcs_out;
  std::vector<LineRun> runs;
  int64_t count = 0;
};

struct FlowGraph {
  uint32_t ident = 0;
  uint64_t checksums = 0;
  std::string_view symbol;
  bool artificial = false;  // written by the compiler, as an implicit constructor is
  std::string_view file;
  uint32_t first_line = 0;
  uint32_t last_line = 0;
  std::vector<FlowBlock> blocks;
  std::vector<FlowArc> arcs;
};

// Its texts point into the bytes of the notes.
struct Unit {
  uint32_t version = 0;  // 122 for GCC 12.2
  uint32_t stamp = 0;
  bool from_clang = false;
  std::string_view working_directory;  // may be empty
  std::vector<FlowGraph> functions;
};

Unit parse_notes(std::string_view name, std::string_view bytes);

// The stamp of a .gcno or .gcda file. Those of one compilation have the same.
uint32_t stamp_of(std::string_view name, std::string_view bytes);

// Gives the counted arcs their counts. `notes_name` is for messages.
void apply_data(Unit& unit, std::string_view notes_name, std::string_view name,
                std::string_view bytes);

}  // namespace tally::gcov

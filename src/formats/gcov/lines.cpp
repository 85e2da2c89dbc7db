#include "formats/gcov/lines.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/gcov/flow.h"

namespace tally::gcov {
namespace {

using SourceLine = std::pair<uint32_t, std::string_view>;

struct LineBlocks {
  std::vector<uint32_t> owned;  // the blocks whose flow gives the line's count
  uint64_t mentions = 0;        // the summed counts of all blocks with a statement on it
};

// With GCC a block belongs to the highest of its lines in each file, and the last block to none.
// With clang it belongs to all of them.
std::map<SourceLine, LineBlocks> blocks_by_line(const FlowGraph& function, bool from_clang) {
  std::map<SourceLine, LineBlocks> lines;
  for (uint32_t block = 0; block < function.blocks.size(); ++block) {
    const bool is_inner = block != entry_block && block + 1 != function.blocks.size();
    LineBlocks* owner = nullptr;
    for (const LineRun& run : function.blocks[block].runs) {
      for (const uint32_t number : run.lines) {
        LineBlocks& line = lines[{number, run.file}];
        line.mentions += at_least_zero(function.blocks[block].count);
        if (from_clang) line.owned.push_back(block);
      }
      if (!run.lines.empty()) owner = &lines[{std::ranges::max(run.lines), run.file}];
      if (!from_clang && is_inner && owner != nullptr) owner->owned.push_back(block);
    }
  }
  return lines;
}

}  // namespace

std::vector<CountedLine> count_lines(const Unit& unit) {
  std::map<SourceLine, size_t> functions_starting_at;
  for (const FlowGraph& function : unit.functions) {
    ++functions_starting_at[{function.first_line, function.file}];
  }

  // Functions that start on one line, as a template's instances do, each count their own lines.
  // Elsewhere a function that only mentions a line gives way to those whose blocks own it.
  std::vector<CountedLine> lines;
  std::vector<CountedLine> mentioned;
  std::set<SourceLine> owned;
  for (size_t index = 0; index < unit.functions.size(); ++index) {
    const FlowGraph& function = unit.functions[index];
    const bool is_instance = functions_starting_at[{function.first_line, function.file}] > 1;
    for (const auto& [place, blocks] : blocks_by_line(function, unit.from_clang)) {
      const auto [line, file] = place;
      const bool is_private = is_instance && file == function.file && function.first_line <= line &&
                              line <= function.last_line;
      if (blocks.owned.empty()) {
        (is_private ? lines : mentioned).push_back({index, file, line, blocks.mentions});
        continue;
      }
      lines.push_back({index, file, line, executions_of(function, blocks.owned)});
      if (!is_private) owned.insert(place);
    }
  }
  for (const CountedLine& line : mentioned) {
    if (!owned.contains({line.line, line.file})) lines.push_back(line);
  }
  return lines;
}

}  // namespace tally::gcov

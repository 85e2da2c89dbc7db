#include "formats/gcov/unit.h"

#include <algorithm>
#include <unordered_map>

#include "formats/gcov/gcov.h"
#include "formats/gcov/records.h"

namespace tally::gcov {
namespace {

enum Tag : uint32_t {
  function_tag = 0x01000000,
  blocks_tag = 0x01410000,
  arcs_tag = 0x01430000,
  lines_tag = 0x01450000,
  arc_counters_tag = 0x01a10000,
};
enum ArcFlag : uint32_t { on_tree_flag = 1, fake_flag = 2, fall_through_flag = 4 };

uint64_t read_checksums(Words& words) {
  const uint64_t of_lines = words.word("function");
  return of_lines << 32 | words.word("function");
}

FlowGraph read_function(Words& words) {
  const bool is_old = words.dialect().is_old();
  FlowGraph function;
  function.ident = words.word("function");
  function.checksums = read_checksums(words);
  function.symbol = words.text("function name");
  if (!is_old) function.artificial = words.word("function") != 0;
  function.file = words.text("file name");
  function.first_line = words.word("function");
  if (!is_old) {
    words.word("column");
    function.last_line = words.word("function");
  }
  return function;
}

// Each block but the exit has a record of arcs, so the rest of the file bounds their number.
void read_blocks(FlowGraph& function, Words& words, size_t& allowance) {
  constexpr size_t least_bytes_per_block = 4;
  const size_t blocks = words.dialect().is_old() ? words.remaining() / 4 : words.word("blocks");
  if (!function.blocks.empty() || blocks <= exit_block ||
      blocks > allowance / least_bytes_per_block) {
    words.fail("impossible number of blocks");
  }
  allowance -= blocks * least_bytes_per_block;
  function.blocks.resize(blocks);
}

uint32_t read_block_number(const FlowGraph& function, Words& words) {
  const uint32_t block = words.word("block number");
  if (block >= function.blocks.size()) words.fail("no such block");
  return block;
}

void read_arcs(FlowGraph& function, Words& words) {
  const uint32_t from = read_block_number(function, words);
  while (!words.at_end()) {
    const uint32_t to = read_block_number(function, words);
    const uint32_t flags = words.word("arc");
    function.blocks[from].arcs_out.push_back(function.arcs.size());
    function.blocks[to].arcs_in.push_back(function.arcs.size());
    function.arcs.push_back({from, to, (flags & on_tree_flag) == 0, (flags & fake_flag) != 0,
                             (flags & fall_through_flag) != 0});
  }
}

void read_lines(FlowGraph& function, Words& words) {
  std::vector<LineRun>& runs = function.blocks[read_block_number(function, words)].runs;
  while (true) {
    if (const uint32_t line = words.word("line")) {
      if (runs.empty()) runs.push_back({function.file});
      runs.back().lines.push_back(line);
    } else if (const std::string_view file = words.text("file name"); !file.empty()) {
      runs.push_back({file});
    } else {
      return;
    }
  }
}

void apply_counters(FlowGraph& function, Record& record) {
  const size_t counters = record.zero_counters + record.words.remaining() / sizeof(uint64_t);
  const size_t expected = std::ranges::count(function.arcs, true, &FlowArc::counted);
  if (counters != expected) {
    record.words.fail(fmt::format("{} has {} counters, but its notes need {}", function.symbol,
                                  counters, expected));
  }
  if (record.zero_counters != 0) return;
  for (FlowArc& arc : function.arcs) {
    if (arc.counted) arc.count = static_cast<int64_t>(record.words.counter());
  }
}

}  // namespace

uint32_t stamp_of(std::string_view name, std::string_view bytes) {
  return read_header(name, bytes).stamp;
}

Unit parse_notes(std::string_view name, std::string_view bytes) {
  if (!is_gcov_notes(bytes)) fail("{}: not a gcov notes file", name);
  auto [stamp, file] = read_header(name, bytes);
  Unit unit{file.dialect().version, stamp, true};
  if (!file.dialect().is_old()) {
    unit.working_directory = file.text("working directory");
    // GCC sets this flag, for "unexecuted blocks", and clang never does.
    unit.from_clang = file.word("header") == 0;
  }
  size_t allowance = bytes.size();
  while (auto record = next_record(file, EndMark::optional)) {
    if (record->tag == function_tag) unit.functions.push_back(read_function(record->words));
    if (unit.functions.empty()) continue;
    FlowGraph& function = unit.functions.back();
    if (record->tag == blocks_tag) read_blocks(function, record->words, allowance);
    if (record->tag == arcs_tag) read_arcs(function, record->words);
    if (record->tag == lines_tag) read_lines(function, record->words);
  }
  for (const FlowGraph& function : unit.functions) {
    if (function.blocks.empty()) fail("{}: truncated: {} has no blocks", name, function.symbol);
  }
  return unit;
}

void apply_data(Unit& unit, std::string_view notes_name, std::string_view name,
                std::string_view bytes) {
  if (!is_gcov_data(bytes)) fail("{}: not a gcov data file", name);
  auto [stamp, file] = read_header(name, bytes);
  if (stamp != unit.stamp) {
    fail(
        "{}: its stamp {:08x} does not match {:08x} in {}: the unit was compiled again after the "
        "run",
        name, stamp, unit.stamp, notes_name);
  }
  std::unordered_map<uint32_t, FlowGraph*> by_ident;
  for (FlowGraph& function : unit.functions) by_ident[function.ident] = &function;

  FlowGraph* function = nullptr;
  while (auto record = next_record(file, EndMark::required)) {
    // A function's record is empty if the linker kept another unit's copy.
    if (record->tag == function_tag && !record->words.at_end()) {
      function = by_ident[record->words.word("function")];
      if (function == nullptr || read_checksums(record->words) != function->checksums) {
        record->words.fail(fmt::format("this function does not match any in {}", notes_name));
      }
    } else if (record->tag == arc_counters_tag && function != nullptr) {
      apply_counters(*std::exchange(function, nullptr), *record);
    }
  }
}

}  // namespace tally::gcov

#include "symbols/line_counts.h"

#include <algorithm>
#include <map>

namespace tally {
namespace {

using Parts = std::span<const LinePart>;

struct DirectJump {
  uint64_t next = 0;
  uint64_t target = 0;
};

std::optional<DirectJump> direct_jump_at(const ElfFile& binary, uint64_t address) {
  const std::string_view bytes = binary.bytes_at(address);
  const uint64_t size = bytes.starts_with('\xeb') ? 2 : bytes.starts_with('\xe9') ? 5 : 0;
  if (size == 0 || size > bytes.size()) return std::nullopt;
  Cursor operand("code", bytes, 1);
  const int64_t distance = size == 2 ? operand.read<int8_t>() : operand.read<int32_t>();
  return DirectJump{address + size, address + size + static_cast<uint64_t>(distance)};
}

class LineCounter {
public:
  LineCounter(const dwarf::UnitCode& unit, const ElfFile& binary, const InstructionCounts& counts)
      : unit_(unit), binary_(binary), counts_(counts), has_marks_(marks_statements(unit)) {}

  // `parts` are all those of one line in one function, in the order of the code.
  uint64_t count(Parts parts) {
    const auto ran = std::ranges::find_if(parts, [&](const LinePart& part) {
      return (part.row->is_statement || !has_marks_) && part.count > 0;
    });
    if (ran == parts.end()) return 0;
    const std::optional<uint64_t> marked = has_marks_ ? sum_of_marks(parts) : std::nullopt;
    const uint64_t first = marked ? *marked : sum_of_inlined_copies(parts);
    return first > 0 ? first : ran->count;  // a line that ran never shows 0
  }

private:
  // The line's leftmost statement has a mark in each copy that inlining or unrolling made. That
  // says nothing of a macro, whose statements all have the same column.
  std::optional<uint64_t> sum_of_marks(Parts parts) const {
    uint16_t column = UINT16_MAX;
    for (const LinePart& part : parts) {
      if (part.row->is_statement) column = std::min(column, part.row->column);
    }
    uint64_t sum = 0;
    const dwarf::LineRow* previous = nullptr;
    for (const LinePart& part : parts) {
      if (!part.row->is_statement || part.row->column != column) continue;
      if (previous != nullptr && previous < part.row && is_next_statement(previous, part.row)) {
        return std::nullopt;
      }
      sum += part.count;
      previous = part.row;
    }
    return sum;
  }

  static bool is_next_statement(const dwarf::LineRow* row, const dwarf::LineRow* later) {
    return std::none_of(row + 1, later, [](const auto& between) { return between.is_statement; });
  }

  uint64_t sum_of_inlined_copies(Parts parts) {
    copies_.clear();
    for (const LinePart& part : parts) {
      if (has_marks_ && !part.row->is_statement) continue;
      copies_.emplace_back(unit_.scopes.innermost_at(part.row->code.start), part.row);
    }
    std::ranges::stable_sort(copies_, {}, &Copy::first);
    uint64_t sum = 0;
    for (auto first = copies_.begin(); first != copies_.end();) {
      const auto end =
          std::ranges::upper_bound(first, copies_.end(), first->first, {}, &Copy::first);
      sum += has_marks_ ? counts_.at(first->second->code.start) : first_part({first, end});
      first = end;
    }
    return sum;
  }

  using Copy = std::pair<uint32_t, const dwarf::LineRow*>;  // its scope, and one of its rows

  // The line's first instruction, passing over a jump into the loop or around other code.
  uint64_t first_part(std::span<const Copy> rows) const {
    uint64_t jumps = 0;
    for (const auto& [scope, row] : rows) {
      const std::optional<DirectJump> jump = direct_jump_at(binary_, row->code.start);
      if (!jump) return counts_.at(row->code.start);
      const auto holds_target = [&](const Copy& other) {
        return other.second->code.contains(jump->target);
      };
      if (jump->target > row->code.start && std::ranges::any_of(rows, holds_target)) {
        return counts_.at(jump->target);
      }
      if (jump->next < row->code.end) return counts_.at(jump->next);
      // GCC copies a lone `break` or `continue` to each place that leads to it.
      if (unit_.is_from_gcc || row == rows[0].second) jumps += counts_.at(row->code.start);
    }
    return jumps;
  }

  const dwarf::UnitCode& unit_;
  const ElfFile& binary_;
  const InstructionCounts& counts_;
  bool has_marks_;
  std::vector<Copy> copies_;
};

bool is_lambda(const Function& function) {
  const std::string& name = function.name;
  return name.find("{lambda") != std::string::npos || name.find("::$_") != std::string::npos;
}

}  // namespace

bool marks_statements(const dwarf::UnitCode& unit) {
  const auto empty = std::ranges::count_if(
      unit.rows, [](const dwarf::LineRow& row) { return row.code.start == row.code.end; });
  return unit.is_from_gcc && static_cast<size_t>(empty) * 10 > unit.rows.size();
}

InstructionCounts::InstructionCounts(const Profile& profile, ModuleId module, size_t event)
    : profile_(profile), module_(module) {
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId id = profile.self_costs.key(row).location;
    if (!id || profile.locations[id].module != module) continue;
    counts_.emplace_back(profile.locations[id].address, profile.self_costs.values(row)[event]);
  }
  std::ranges::stable_sort(counts_);
  size_t kept = 0;
  for (const auto& [address, count] : counts_) {
    if (kept > 0 && counts_[kept - 1].first == address) {
      counts_[kept - 1].second += count;
    } else {
      counts_[kept++] = {address, count};
    }
  }
  counts_.resize(kept);
}

uint64_t InstructionCounts::falls_through(uint64_t address) const {
  if (!untaken_) {
    untaken_.emplace();
    for (const BranchEdge& edge : profile_.branches) {
      const Location& from = profile_.locations[edge.from];
      if (edge.kind == BranchKind::not_taken && from.module == module_)
        (*untaken_)[from.address] += edge.count;
    }
  }
  const auto found = untaken_->find(address);
  return found != untaken_->end() ? found->second : 0;
}

uint64_t InstructionCounts::at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(counts_, std::pair(address, uint64_t{0}));
  return found != counts_.end() && found->first == address ? found->second : 0;
}

void InstructionCounts::fill(std::span<LinePart> parts) const {
  auto next = counts_.begin();
  for (LinePart& part : parts) {
    const auto is_before = [&](const auto& row) { return row.first < part.row->code.start; };
    // The answer is nearly always close, except at the start of a function.
    const auto near = next + std::min<ptrdiff_t>(8, counts_.end() - next);
    next = std::find_if_not(next, near, is_before);
    if (next == near) next = std::partition_point(next, counts_.end(), is_before);
    if (next != counts_.end() && next->first == part.row->code.start) part.count = next->second;
  }
}

void count_lines(std::vector<LinePart> parts, const dwarf::UnitCode& unit, const ElfFile& binary,
                 const InstructionCounts& counts, std::vector<LineCount>& lines) {
  counts.fill(parts);
  const auto line_of = [](const LinePart& part) {
    return std::pair(uint64_t{part.function.index} << 32 | part.file.index, part.line);
  };
  std::ranges::stable_sort(parts, [&](const LinePart& a, const LinePart& b) {
    return line_of(a) != line_of(b) ? line_of(a) < line_of(b) : !a.is_cold && b.is_cold;
  });
  LineCounter counter(unit, binary, counts);
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end = std::find_if(
        first, parts.end(), [&](const LinePart& part) { return line_of(part) != line_of(*first); });
    if (std::any_of(first, end, [](const LinePart& part) { return part.row->is_statement; })) {
      lines.push_back({first->function, first->file, first->line, counter.count({first, end})});
    }
    first = end;
  }
}

void drop_lambda_entries(Profile& profile, size_t first_row) {
  const auto first = profile.line_counts.begin() + static_cast<ptrdiff_t>(first_row);
  const auto end = profile.line_counts.end();
  const auto is_lambda_entry = [&](const LineCount& row) {
    const Function& function = profile.functions[row.function];
    return function.line == row.line && function.file == row.file && is_lambda(function);
  };
  std::map<std::pair<FileId, uint32_t>, bool> is_shared;
  for (auto row = first; row != end; ++row) {
    if (is_lambda_entry(*row)) is_shared[{row->file, row->line}] = false;
  }
  if (is_shared.empty()) return;
  for (auto row = first; row != end; ++row) {
    const auto found = is_shared.find({row->file, row->line});
    if (found != is_shared.end() && !is_lambda_entry(*row)) found->second = true;
  }
  const auto is_dropped = [&](const LineCount& row) {
    return is_lambda_entry(row) && is_shared[{row.file, row.line}];
  };
  profile.line_counts.erase(std::remove_if(first, end, is_dropped), end);
}

}  // namespace tally

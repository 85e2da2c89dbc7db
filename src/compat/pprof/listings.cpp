#include <algorithm>
#include <map>

#include "analysis/function_costs.h"
#include "analysis/inclusive.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "compat/pprof/reports.h"
#include "compat/pprof/stack_sum.h"
#include "symbols/symbolize.h"
#include "views/disassembly.h"
#include "views/listing.h"

namespace tally {
namespace {

struct ListedCost {
  int64_t self = 0;
  int64_t cumulative = 0;

  std::string columns(const Profile& sum) const {
    const auto cell = [&](int64_t cost) { return cost == 0 ? "." : pprof_figure(sum, cost); };
    return fmt::format("{:>6} {:>6}", cell(self), cell(cumulative));
  }
};

using FunctionLine = std::tuple<FunctionId, FileId, uint32_t>;

FunctionLine function_line_at(const Profile& sum, LocationId location) {
  const Position position = position_at(sum, location);
  return {function_at(sum, location), position.file, position.line};
}

std::map<FunctionLine, ListedCost> costs_of_lines(const Profile& sum) {
  std::map<FunctionLine, uint32_t> groups;
  std::vector<uint32_t> group_of;
  for (const StackNode& node : sum.stacks) {
    const auto next = static_cast<uint32_t>(groups.size());
    group_of.push_back(
        groups.try_emplace(function_line_at(sum, node.location), next).first->second);
  }
  const Costs cumulative = inclusive_over_stacks(sum, group_of, groups.size());
  std::map<FunctionLine, ListedCost> lines;
  for (const auto& [line, group] : groups) lines[line].cumulative = net_cost(cumulative[group]);
  for (size_t row = 0; row < sum.self_costs.size(); ++row) {
    lines[function_line_at(sum, sum.self_costs.key(row).location)].self +=
        net_cost(sum.self_costs.values(row));
  }
  return lines;
}

// The profile knows the lines of the instructions with samples. The binary, if it is still the
// same, knows the rest.
std::vector<Position> lines_of_instructions(const Profile& sum, FunctionId routine,
                                            const std::vector<ListedInstruction>& instructions) {
  Profile all;
  if (const ModuleId id = sum.functions[routine].module) {
    const Module& module = sum.modules[id];
    const auto binary = ElfFile::try_open(module.path);
    if (binary && binary->build_id() == module.build_id) {
      std::vector<uint64_t> addresses;
      for (const ListedInstruction& one : instructions) addresses.push_back(one.address);
      all = describe_addresses(module, addresses);
    }
  }
  std::vector<Position> lines;
  Position line;
  for (const ListedInstruction& one : instructions) {
    if (!all.locations.empty()) {
      const Position found = outermost_position_at(all, {static_cast<uint32_t>(lines.size())});
      const auto file = std::ranges::find(sum.files, path_of(all, found.file), &SourceFile::path);
      line = {routine, file != sum.files.end() ? sum.files.id_of(*file) : FileId{}, found.line};
    } else if (one.location) {
      line = position_at(sum, one.location);
    }
    lines.push_back(line);
  }
  return lines;
}

class RoutineLister {
public:
  RoutineLister(const Profile& sum, const FunctionPattern& pattern)
      : sum_(sum), costs_(sum), lines_(costs_of_lines(sum)) {
    for (const Function& function : sum.functions) {
      const FunctionId id = sum.functions.id_of(function);
      if (costs_.ran(id) && pattern.matches(function)) routines_.push_back(id);
    }
    if (routines_.empty()) {
      fail("{}: no function with samples matches; inlined code is listed in its host",
           pattern.as_given());
    }
    std::ranges::stable_sort(routines_, {}, [&](FunctionId id) { return sum.functions[id].name; });
  }

  std::string source() {
    std::string text;
    for (const FunctionId routine : routines_) text += source_of(routine);
    if (text.empty()) fail("no source to list");
    return text;
  }

  std::string disassembly() {
    Disassembler disassembler(sum_, true);
    std::string text;
    for (const FunctionId routine : routines_)
      text += disassembly_of(routine, disassembler.list(routine));
    return text;
  }

private:
  std::string heading(FunctionId routine, std::string_view suffix) const {
    return fmt::format("ROUTINE ====================== {}{}\n{:>6} {:>6} ",
                       printable(sum_.functions[routine].name), printable(suffix),
                       pprof_figure(sum_, net_cost(costs_.self[routine.index])),
                       pprof_figure(sum_, net_cost(costs_.inclusive[routine.index])));
  }

  const SourceLines& lines_of(FileId file) {
    const auto [entry, is_new] =
        sources_.try_emplace(file, sum_.files[file], std::vector<std::string>());
    const SourceText::State state = entry->second.state();
    if (is_new && state == SourceText::State::missing) {
      warn("{}: source not found; run from the folder that holds it", sum_.files[file].path);
    } else if (is_new && state == SourceText::State::changed) {
      warn("{}: changed since it was profiled, so its lines may be off", sum_.files[file].path);
    }
    return entry->second;
  }

  // The function's extent is not recorded, so it is taken to end where its indentation does.
  static uint32_t closing_line(const SourceLines& source, uint32_t first, uint32_t last_costly) {
    const auto indentation = [&](size_t number) {
      return source.line(number).find_first_not_of(' ');
    };
    const size_t outer = indentation(first);
    const bool is_closed =
        indentation(last_costly) <= outer && trim(source.line(last_costly)).ends_with('}');
    if (is_closed) return last_costly;
    for (uint32_t number = last_costly + 1; number <= source.size(); ++number) {
      if (indentation(number) <= outer && trim(source.line(number)).starts_with('}')) return number;
    }
    return last_costly;
  }

  std::string source_of(FunctionId routine) {
    const Function& function = sum_.functions[routine];
    std::map<FileId, std::map<uint32_t, ListedCost>> files;
    for (auto line = lines_.lower_bound({routine, FileId{0}, 0});
         line != lines_.end() && std::get<0>(line->first) == routine; ++line) {
      const auto [owner, file, number] = line->first;
      if (file && number != 0) files[file][number] = line->second;
    }
    if (files.empty()) warn("{}: no line information; compile it with -g", function.name);
    std::string text;
    for (const auto& [file, costs] : files) {
      text += heading(routine, " in " + sum_.files[file].path);
      text += fmt::format("Total {} (flat / cumulative)\n", printable(unit_of(sum_)));
      text += source_rows(file, file == function.file ? function.line : 0, costs);
    }
    return text;
  }

  std::string source_rows(FileId file, uint32_t declared, std::map<uint32_t, ListedCost> costs) {
    constexpr uint32_t context = 5;
    const SourceLines& source = lines_of(file);
    const uint32_t first = std::min(declared != 0 ? declared : UINT32_MAX, costs.begin()->first);
    const uint32_t last = closing_line(source, first, costs.rbegin()->first);
    const size_t end = std::min(source.size(), size_t{last} + context);
    for (uint32_t number = std::max(first, context + 1) - context; number <= end; ++number)
      costs[number];
    std::string text;
    for (const auto& [number, cost] : costs) {
      if (number == first) text += "---\n";
      text +=
          fmt::format("{} {:>4}: {}\n", cost.columns(sum_), number, printable(source.line(number)));
      if (number == last) text += "---\n";
    }
    return text;
  }

  std::string disassembly_of(FunctionId routine,
                             const std::vector<ListedInstruction>& instructions) {
    const auto total = static_cast<double>(net_cost(costs_.totals));
    const auto cumulative = static_cast<double>(net_cost(costs_.inclusive[routine.index]));
    std::string text = heading(routine, "");
    text += fmt::format("{} (flat, cumulative) {:.1f}% of total\n", printable(unit_of(sum_)),
                        total == 0 ? 0 : 100 * cumulative / total);
    if (instructions.empty())
      warn("{}: the profile has no addresses for it", sum_.functions[routine].name);
    const std::vector<Position> lines = lines_of_instructions(sum_, routine, instructions);
    FileId shown_file;
    for (size_t next = 0; next < instructions.size();) {
      const Position& line = lines[next];
      ListedCost together;
      std::string rows;
      for (; next < instructions.size() && lines[next] == line; ++next) {
        const ListedInstruction& one = instructions[next];
        const ListedCost cost{net_cost(one.self), net_cost(one.inclusive)};
        together = {together.self + cost.self, together.cumulative + cost.cumulative};
        rows += fmt::format("{}    {:>8x}: {}\n", cost.columns(sum_), one.address, one.text);
      }
      if (line.file && std::exchange(shown_file, line.file) != line.file) {
        text += fmt::format("-------------------- {}\n", printable(sum_.files[line.file].path));
      }
      if (line.file) {
        text += fmt::format("{} {:>5}: {}\n", together.columns(sum_), line.line,
                            printable(trim(lines_of(line.file).line(line.line))));
      }
      text += rows;
    }
    return text;
  }

  const Profile& sum_;
  const FunctionCosts costs_;
  std::map<FunctionLine, ListedCost> lines_;
  std::vector<FunctionId> routines_;
  std::map<FileId, SourceLines> sources_;
};

}  // namespace

std::string pprof_source_listing(const Profile& sum, const FunctionPattern& routines) {
  return RoutineLister(sum, routines).source();
}

std::string pprof_disassembly(const Profile& sum, const FunctionPattern& routines) {
  return RoutineLister(sum, routines).disassembly();
}

}  // namespace tally

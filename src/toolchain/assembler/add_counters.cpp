// A unit's counters are an array in the section tally_counters. Each thread has a copy of the
// whole section, and finds it as processor/assembly.h describes.

#include "toolchain/assembler/add_counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <iterator>

#include "formats/cnt/unit_table.h"
#include "recording/cnt_layout.h"
#include "symbols/lines/first_parts.h"
#include "symbols/lines/position_repairs.h"
#include "symbols/source_files.h"
#include "toolchain/assembler/assembly_unit.h"
#include "toolchain/assembler/counter_plan.h"
#include "toolchain/assembler/directives.h"
#include "toolchain/assembler/line_directives.h"

namespace tally {
namespace {

const char* place_of(const Step& step, const FunctionText& text) {
  if (step.kind != Step::Kind::mark_before_labels) return text.instructions[step.instruction].start;
  return std::strchr(text.instructions[step.instruction - 1].start, '\n') + 1;
}

class CounterWriter {
public:
  CounterWriter(std::string_view assembly, const AssemblyUnit& unit)
      : rest_(assembly), unit_(unit) {
    output_.reserve(assembly.size() * 3 / 2);
  }

  void add_function(const FunctionSteps& function, const FunctionText& text,
                    const CounterPlan& plan) {
    describe(function, plan);
    auto site = plan.sites.begin();
    for (uint32_t i = 0; i < function.steps.size(); ++i) {
      const Step& step = function.steps[i];
      const char* place = place_of(step, text);
      for (; site != plan.sites.end() && site->step == i; ++site, ++table_.counters) {
        insert_at(place,
                  processor::increment_counter({.number = table_.counters,
                                                .loads_base = site->loads_base,
                                                .may_be_threads_first = site == plan.sites.begin(),
                                                .keeps_base_register = text.uses_base_register,
                                                .keeps_flags = site->keeps_flags,
                                                .precedes_threads = text.is_resolver}));
      }
      if (step.flow == Step::Flow::ret && std::ranges::count(plan.loads_before_return, i) > 0) {
        insert_at(place, processor::load_counter_base());
      }
      if (step.flow == Step::Flow::branch)
        lengthen_branch(place, text.instructions.size(), plan.sites.size());
      // Clang writes many jumps to the next instruction. Dropping them pays for the counters.
      if (step.flow == Step::Flow::jump && step.target == i + 1) {
        copy_up_to(place);
        take_line(rest_);
      }
    }
  }

  std::string finish() {
    if (table_.functions.empty()) return std::string(rest_);
    copy_up_to(rest_.data() + rest_.size());
    const std::string table = encode_unit_table(table_);
    const std::string_view bytes = table;
    emit("\n.section {},\"aw\",@nobits\n.balign 8\n.Ltally_counters: .zero {}\n",
         cnt::counters_section, table_.counters * sizeof(uint64_t));
    output_ += ".section .data.rel.ro.local,\"aw\"\n.balign 8\n";
    output_ += ".Ltally_array: .quad .Ltally_counters\n.hidden __tally_lines_slot\n";
    // "R" keeps the table from --gc-sections.
    emit(".section {},\"aR\",@progbits\n.balign 8\n.Ltally_table: .ascii {}\n", cnt::tables_section,
         quoted_for_assembler(bytes.substr(0, offsetof(cnt::UnitHeader, counters_offset))));
    emit(".quad .Ltally_counters-.Ltally_table\n.ascii {}\n",
         quoted_for_assembler(bytes.substr(sizeof(cnt::UnitHeader))));
    return std::move(output_);
  }

private:
  template <typename... Args>
  void emit(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(output_), format, std::forward<Args>(args)...);
  }

  void copy_up_to(const char* end) {
    output_.append(rest_.data(), end);
    rest_.remove_prefix(end - rest_.data());
  }

  void insert_at(const char* place, const std::string& code) {
    copy_up_to(place);
    output_ += unit_.has_changed_syntax ? processor::in_changed_syntax(code) : code;
  }

  void lengthen_branch(const char* place, size_t instructions, size_t counters) {
    copy_up_to(place);
    std::string_view after = rest_;
    const auto [word, operands] = Statement::of(take_line(after));
    if (const auto longer = processor::lengthened_branch(word, operands, instructions, counters)) {
      emit("{}\n", *longer);
      rest_ = after;
    }
  }

  void describe(const FunctionSteps& function, const CounterPlan& plan) {
    const SourcePoint& entry = function.steps.front().point;
    const SourcePoint& start = entry.line != 0 ? entry : plan.parts.front().point;
    CountedFunction counted{std::string(function.symbol), file_index(start.file), start.line,
                            table_.counters};
    for (const CountedPart& part : plan.parts) {
      counted.lines.push_back(
          {file_index(part.point.file), part.point.line, table_.counters + part.site});
    }
    table_.functions.push_back(std::move(counted));
  }

  uint32_t file_index(uint32_t number) {
    const auto [known, is_new] = file_indexes_.emplace(number, table_.files.size());
    if (is_new) {
      const auto name = unit_.files.find(number);
      const std::string path = absolute_path(name != unit_.files.end() ? name->second : "unknown");
      table_.files.push_back({path, hash_source_file(path)});
    }
    return known->second;
  }

  // One header has one name, however its units reach it.
  static std::string absolute_path(const std::string& name) {
    std::error_code missing;
    const auto path = std::filesystem::absolute(name, missing);
    const auto folder = std::filesystem::canonical(path.parent_path(), missing);
    return missing ? path.lexically_normal() : folder / path.filename();
  }

  std::string_view rest_;
  const AssemblyUnit& unit_;
  std::string output_;
  UnitTable table_;
  std::map<uint32_t, uint32_t> file_indexes_;
};

}  // namespace

std::string add_counters(std::string_view assembly) {
  AssemblyUnit unit = parse_assembly(assembly);
  if (!unit.is_from_compiler) return std::string(assembly);
  undo_dangling_line_directives(unit);
  repair_positions(unit.functions, unit.files, unit.is_from_clang);
  const auto parts = first_parts(unit.functions);
  std::unordered_set<std::string_view> returning_base;
  for (size_t f = 0; f < unit.functions.size(); ++f) {
    if (!parts[f].empty() && can_return_base(unit.functions[f], unit.texts[f])) {
      returning_base.insert(unit.functions[f].symbol);
    }
  }
  CounterWriter writer(assembly, unit);
  for (size_t f = 0; f < unit.functions.size(); ++f) {
    if (parts[f].empty()) continue;
    writer.add_function(unit.functions[f], unit.texts[f],
                        plan_counters(unit.functions[f], unit.texts[f], parts[f], returning_base));
  }
  return writer.finish();
}

}  // namespace tally

// A unit's counters are an array in the section tally_counters. Each thread has a copy of the
// whole section, and keeps the distance to it in a thread-local word, which lies at the offset
// __tally_lines_slot from %fs. The distance is 0 until the thread first enters a counted function.
// Between calls %r11, which compilers rarely use, points at the thread's copy of the array.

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

constexpr std::string_view load_distance =
    "movq __tally_lines_slot(%rip),%r11\nmovq %fs:(%r11),%r11\n";
constexpr std::string_view add_array = "addq .Ltally_array(%rip),%r11\n";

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
        insert_at(place, [&] { emit_counter(*site, text, site == plan.sites.begin()); });
      }
      if (step.flow == Step::Flow::ret && std::ranges::count(plan.loads_before_return, i) > 0) {
        insert_at(place, [&] { emit_load(false); });
      }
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

  template <typename Emit>
  void insert_at(const char* place, Emit emit_code) {
    copy_up_to(place);
    if (unit_.is_intel_syntax) output_ += ".att_syntax\n";
    emit_code();
    if (unit_.is_intel_syntax) output_ += ".intel_syntax noprefix\n";
  }

  void emit_counter(const CounterSite& site, const FunctionText& text, bool is_entry) {
    const size_t offset = table_.counters * sizeof(uint64_t);
    const bool borrows = text.uses_r11 || site.keeps_flags;
    if (borrows) output_ += "leaq -128(%rsp),%rsp\npushq %r11\n";  // past the red zone
    if (site.keeps_flags) output_ += "pushfq\n";
    if (text.is_resolver) {  // in a static program it runs before %fs is set up
      emit("lock incq .Ltally_counters+{}(%rip)\n", offset);
    } else {
      if (borrows || site.loads_base) emit_load(is_entry);
      emit("incq {}(%r11)\n", offset);
    }
    if (site.keeps_flags) output_ += "popfq\n";
    if (borrows) output_ += "popq %r11\nleaq 128(%rsp),%rsp\n";
  }

  void emit_load(bool is_entry) {
    output_ += load_distance;
    if (is_entry) {
      emit("testq %r11,%r11\njz .Ltally_new{0}\n.Ltally_known{0}:\n", table_.counters);
      emit(".subsection 1\n.Ltally_new{0}: call __tally_lines_attach\njmp .Ltally_known{0}\n",
           table_.counters);
      output_ += ".subsection 0\n";
    }
    output_ += add_array;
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

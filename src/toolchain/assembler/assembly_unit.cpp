#include "toolchain/assembler/assembly_unit.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "processor/processor.h"
#include "toolchain/assembler/debug_info_text.h"
#include "toolchain/assembler/directives.h"

namespace tally {
namespace {

// The instruction that follows a label.
struct CodePlace {
  uint32_t function = 0;
  uint32_t step = 0;
};

bool has_type(std::string_view operands, std::string_view type) {
  const size_t mark = operands.find_first_of("@%");
  return mark != std::string_view::npos && operands.substr(mark + 1).starts_with(type);
}

class AssemblyParser {
public:
  AssemblyUnit parse(std::string_view text) {
    while (!text.empty()) read_line(take_line(text));
    link_jumps();
    mark_labels();
    link_indirect_jumps();
    mark_inlined_calls();
    unit_.main_source = debug_info_.unit_name();
    for (size_t f = 0; f < unit_.functions.size(); ++f) {
      unit_.texts[f].is_global = globals_.contains(unit_.functions[f].symbol);
      unit_.texts[f].is_resolver = resolvers_.contains(unit_.functions[f].symbol);
    }
    return std::move(unit_);
  }

private:
  void read_line(std::string_view line) {
    const Statement statement = Statement::of(line);
    if (statement.word.empty()) return;
    if (statement.word.front() == '#' || statement.word.starts_with("//"))
      return read_comment(statement, line);
    // GCC may write the next position or label before it closes inline assembly.
    const bool is_compilers = statement.word == ".loc" || statement.word == ".file" ||
                              (statement.is_label() && statement.word.starts_with(".L"));
    if (in_inline_assembly_ && !is_compilers) return note_operands(line);
    if (is_compilers && statement.word != ".file") mark_bare_entry(line);
    if (statement.is_label()) {
      read_label(statement.label());
      return read_line(statement.operands);  // GCC's call of mcount shares a label's line
    }
    if (statement.word.front() == '.') return read_directive(statement);
    if (in_function()) read_instruction(statement, line);
  }

  void read_comment(const Statement& statement, std::string_view line) {
    const std::string_view mark = statement.word.substr(statement.word.front() == '#' ? 1 : 2);
    if (mark == "NO_APP") in_inline_assembly_ = false;
    // Between functions GCC may leave "#APP" open over its own directives.
    if (mark != "APP" || !in_function()) return;
    in_inline_assembly_ = true;
    add_step({.flow = Step::Flow::call},
             {.start = line.data(), .flags = processor::FlagUse::overwritten});
  }

  // Where calls leave the stack alone, a small function has no prologue. Its opening line then has
  // no code, and its first instruction may be the head of a loop, so an empty step stands in.
  void mark_bare_entry(std::string_view line) {
    const bool has_opened = in_function() && point_.line != 0;
    if (processor::has_link_register && has_opened && next_place().step == 0) {
      add_step({}, {.start = line.data()});
    }
  }

  void read_label(std::string_view label) {
    if (section_.starts_with(".debug_")) return debug_info_.add_label(section_, label);
    if (std::string_view name = label; take_symbol(name) == declared_function_) {
      unit_.functions.push_back({.symbol = std::exchange(declared_function_, {})});
      unit_.texts.emplace_back();
      function_section_ = section_;
      point_ = {};
    }
    if (in_function()) labels_[label] = next_place();
    data_label_ = label;
  }

  void read_directive(const Statement& statement) {
    auto [word, operands] = statement;
    if (word == ".loc") return read_position(operands);
    if (word.starts_with(".cfi_")) return;
    if (word == ".section") {
      section_ = take_symbol(operands);
    } else if (word == ".text" || word == ".data" || word == ".bss") {
      section_ = word;
    } else if (word == ".file") {
      read_file_name(operands);
    } else if (word == ".globl" || word == ".global" || word == ".weak") {
      globals_.insert(take_symbol(operands));
    } else if (word == ".ident") {
      unit_.is_from_compiler = true;
      unit_.is_from_clang = operands.find("clang") != std::string_view::npos;
    } else if (processor::changes_syntax(word)) {
      unit_.has_changed_syntax = true;
    } else if (word == ".type" || word == ".set" || word == ".size") {
      read_symbol_directive(word, operands);
    } else if (section_.starts_with(".debug_")) {
      debug_info_.add_data(section_, statement);
    } else if (section_.starts_with(".gcc_except_table")) {
      read_exception_table_entry(Difference::of(operands));
    } else if (operands.starts_with(".L") || operands.starts_with("(.L")) {
      tables_[data_label_].push_back(take_symbol(operands));
    }
  }

  void read_position(std::string_view operands) {
    for (uint32_t* field : {&point_.file, &point_.line, &point_.column}) {
      *field = static_cast<uint32_t>(take_number(operands));
    }
  }

  void read_file_name(std::string_view operands) {
    if (operands.starts_with('"')) return;
    const auto number = static_cast<uint32_t>(take_number(operands));
    const std::string first = take_string(operands);
    const std::string second = take_string(operands);
    const bool is_joined = !second.empty() && !second.starts_with('/');
    unit_.files[number] = is_joined ? first + '/' + second : second.empty() ? first : second;
  }

  void read_symbol_directive(std::string_view word, std::string_view operands) {
    const std::string_view symbol = take_symbol(operands);
    if (word == ".size") {
      if (in_function() && symbol == unit_.functions.back().symbol) function_section_ = {};
    } else if (word == ".set") {
      operands.remove_prefix(std::min(operands.find(',') + 1, operands.size()));
      if (symbol == declared_ifunc_) resolvers_.insert(take_symbol(operands));
    } else if (has_type(operands, "function")) {
      declared_function_ = symbol;
    } else if (has_type(operands, "gnu_indirect_function")) {
      declared_ifunc_ = symbol;
    }
  }

  // A call site reads START-FUNCTION, END-START, PAD-FUNCTION.
  void read_exception_table_entry(const Difference& entry) {
    const auto [start, length] = call_site_;
    if (!entry.right.empty() && entry.right == start.right && length.right == start.left) {
      landing_pads_.push_back(entry.left);
    }
    call_site_ = {length, entry};
  }

  void read_instruction(const Statement& statement, std::string_view line) {
    processor::Mnemonic mnemonic =
        processor::classify_instruction(statement.word, statement.operands);
    const std::string_view target = take_symbol(mnemonic.target);
    if (mnemonic.flow == Step::Flow::branch || mnemonic.flow == Step::Flow::jump) {
      jumps_.emplace_back(next_place(), target);
      note_registers(statement.operands.substr(0, statement.operands.rfind(',') + 1));
    } else if (mnemonic.names_origin_of_table) {
      note_registers(statement.operands);
    } else {
      note_operands(statement.operands);
    }
    if (mnemonic.flow == Step::Flow::indirect_jump) {
      indirect_jumps_.emplace_back(next_place(), taken_labels_.empty() ? "" : taken_labels_.back());
    }
    add_step({.flow = mnemonic.flow, .kind = kind_of_step(mnemonic.work), .callee = target},
             {line.data(), mnemonic.flags, mnemonic.is_frame_setup, mnemonic.must_follow_label});
  }

  void note_registers(std::string_view operands) {
    if (processor::names_base_register(operands)) unit_.texts.back().uses_base_register = true;
  }

  void note_operands(std::string_view operands) {
    if (!in_function()) return;
    note_registers(operands);
    for (size_t at = 0; (at = operands.find(".L")) != std::string_view::npos;) {
      operands.remove_prefix(at);
      taken_labels_.push_back(take_symbol(operands));
    }
  }

  void add_step(Step step, const InstructionText& text) {
    std::vector<Step>& steps = unit_.functions.back().steps;
    step.point = point_;
    step.instruction = static_cast<uint32_t>(steps.size());
    step.arrival.never_from_above = !steps.empty() && never_returns(steps.back().callee);
    steps.push_back(step);
    unit_.texts.back().instructions.push_back(text);
  }

  bool in_function() const { return !function_section_.empty() && section_ == function_section_; }

  CodePlace next_place() const {
    return {static_cast<uint32_t>(unit_.functions.size() - 1),
            static_cast<uint32_t>(unit_.functions.back().steps.size())};
  }

  // Null for a label that is not in code, or that has no instruction after it.
  const CodePlace* find_instruction(std::string_view label) const {
    const auto found = labels_.find(label);
    if (found == labels_.end()) return nullptr;
    const CodePlace& place = found->second;
    return place.step < unit_.functions[place.function].steps.size() ? &place : nullptr;
  }

  Step& step_at(const CodePlace& place) {
    return unit_.functions[place.function].steps[place.step];
  }

  void link_jumps() {
    for (const auto& [from, label] : jumps_) {
      const CodePlace* to = label.starts_with(".L") ? find_instruction(label) : nullptr;
      if (to == nullptr) continue;
      if (to->function == from.function) {
        step_at(from).target = to->step;
      } else {
        step_at(*to).arrival.from_afar = true;
      }
    }
  }

  void mark_labels() {
    for (const auto& [table, labels] : tables_) {
      for (const std::string_view label : labels) {
        if (const CodePlace* place = find_instruction(label))
          step_at(*place).arrival.by_table = true;
      }
    }
    for (const auto* labels : {&taken_labels_, &landing_pads_}) {
      for (const std::string_view label : *labels) {
        const CodePlace* place = find_instruction(label);
        if (place == nullptr) continue;
        step_at(*place).arrival.from_afar = true;
        (labels == &landing_pads_ ? step_at(*place).arrival.never_from_above
                                  : step_at(*place).arrival.by_table) = true;
      }
    }
  }

  // A switch names its table just before it jumps. A computed goto may lead to any label.
  void link_indirect_jumps() {
    for (const auto& [from, table_name] : indirect_jumps_) {
      auto& jumps = unit_.functions[from.function].table_jumps;
      for (const std::string_view label : tables_[table_name]) {
        const CodePlace* to = find_instruction(label);
        if (to != nullptr && to->function == from.function) jumps.emplace(from.step, to->step);
      }
      if (jumps.contains(from.step)) continue;
      const std::vector<Step>& steps = unit_.functions[from.function].steps;
      for (uint32_t to = 0; to < steps.size(); ++to) {
        if (steps[to].arrival.by_table) jumps.emplace(from.step, to);
      }
    }
  }

  // A call comes before those nested in it, so the innermost one has the last word.
  void mark_inlined_calls() {
    for (const InlinedRange& range : debug_info_.inlined_ranges()) {
      const CodePlace* start = find_instruction(range.start);
      const auto end = labels_.find(range.end);
      if (start == nullptr || end == labels_.end() || end->second.function != start->function) {
        continue;
      }
      if (range.site.line != 0) {
        unit_.functions[start->function].marks.push_back(
            {start->step, range.site, step_at(*start).inlined_copy});
      }
      for (CodePlace at = *start; at.step < end->second.step; ++at.step) {
        step_at(at).inlined_copy = range.call;
      }
    }
  }

  AssemblyUnit unit_;
  std::string_view section_ = ".text";
  std::string_view function_section_;  // empty between functions
  std::string_view declared_function_;
  std::string_view declared_ifunc_;
  std::string_view data_label_;
  bool in_inline_assembly_ = false;
  SourcePoint point_;
  std::pair<Difference, Difference> call_site_;  // the last two entries of an exception table

  tsl::robin_map<std::string_view, CodePlace> labels_;
  std::unordered_set<std::string_view> resolvers_;
  std::unordered_set<std::string_view> globals_;
  std::vector<std::pair<CodePlace, std::string_view>> jumps_;
  std::vector<std::pair<CodePlace, std::string_view>> indirect_jumps_;  // with the last label named
  std::unordered_map<std::string_view, std::vector<std::string_view>> tables_;  // labels in data
  std::vector<std::string_view> taken_labels_;  // named by instructions other than jumps
  std::vector<std::string_view> landing_pads_;
  DebugInfoText debug_info_;
};

}  // namespace

AssemblyUnit parse_assembly(std::string_view text) { return AssemblyParser().parse(text); }

}  // namespace tally

// The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's runtime/symtab.go.

#include "symbols/go_tables.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "base/reader.h"
#include "symbols/ranges.h"
#include "symbols/source_files.h"

namespace tally {
namespace {

using namespace std::string_view_literals;

// A magic number, and the sizes of the shortest instruction and of a pointer.
constexpr auto go_1_18_start = "\xf0\xff\xff\xff\0\0\x01\x08"sv;
constexpr auto go_1_20_start = "\xf1\xff\xff\xff\0\0\x01\x08"sv;

struct GoHeader {
  uint64_t start, function_count, file_count, text;
  uint64_t names, unit_files, paths, pc_tables, functions;  // offsets from this header
};

struct GoFunctionHeader {
  uint32_t entry, name, arguments, defer_return, stack_sizes, files, lines, table_count, unit;
};

struct GoFunction : GoFunctionHeader {
  AddressRange code;
  uint32_t start_line = 0;       // since Go 1.20
  uint32_t inlined_indexes = 0;  // a table of which inlined call each instruction is in
  uint32_t inlined_calls = UINT32_MAX;
};

// A stretch of code for which one of a function's tables has one value.
struct GoValue {
  AddressRange code;
  uint32_t value = 0;  // UINT32_MAX for none
};

uint32_t go_value_at(const std::vector<GoValue>& table, uint64_t address) {
  const GoValue* row = row_holding(table, address);
  return row != nullptr ? row->value : UINT32_MAX;
}

class GoTables {
public:
  static std::optional<GoTables> find(const ElfFile& binary) {
    const bool is_go = binary.find_section(".go.buildinfo") != nullptr;
    for (const ElfSection& section : binary.sections()) {
      // Another linker than Go's puts the table among other data.
      if (!section.name.ends_with(".gopclntab") && !(is_go && section.name == ".data.rel.ro"))
        continue;
      const std::string_view bytes = binary.contents(section);
      for (const std::string_view start : {go_1_20_start, go_1_18_start}) {
        const size_t at = section.name.ends_with(".gopclntab")
                              ? bytes.substr(0, start.size()).find(start)
                              : bytes.find(start);
        if (at == std::string_view::npos) continue;
        const GoTables tables(binary, bytes.substr(at), section.header.sh_addr + at);
        if (tables.header_.text != 0) return tables;
      }
    }
    return std::nullopt;
  }

  uint64_t function_count() const { return header_.function_count; }
  std::string_view name(uint32_t offset) const { return string_at(bytes_, header_.names + offset); }

  GoFunction function(uint64_t index) const {
    constexpr uint32_t inlined_indexes_table = 2;
    constexpr uint8_t inlined_calls_datum = 3;
    const auto [entry, offset, end] =
        from(header_.functions + index * 8).read<std::array<uint32_t, 3>>("function");
    Reader fields = from(header_.functions + offset);
    GoFunction function{fields.read<GoFunctionHeader>("function"),
                        {header_.text + entry, header_.text + std::max(entry, end)}};
    if (has_start_lines_) function.start_line = fields.read<uint32_t>("function");
    const uint8_t data_count = fields.read<std::array<uint8_t, 4>>("function")[3];
    Reader tables = fields.part(uint64_t{function.table_count} * 4, "function");
    if (function.table_count > inlined_indexes_table && data_count > inlined_calls_datum) {
      function.inlined_indexes = tables.read<std::array<uint32_t, 3>>("function").back();
      function.inlined_calls = fields.read<std::array<uint32_t, 4>>("function").back();
    }
    return function;
  }

  // A table is pairs of a change in the value and a number of bytes, up to a change of 0.
  std::vector<GoValue> values(const GoFunction& function, uint32_t table) const {
    std::vector<GoValue> values;
    if (table == 0) return values;
    Reader pairs = from(header_.pc_tables + table);
    GoValue row{{0, function.code.start}, UINT32_MAX};
    while (row.code.end < function.code.end) {
      const auto change = static_cast<uint32_t>(pairs.unsigned_leb());
      if (change == 0 && !values.empty()) break;
      row.value += (change >> 1) ^ -(change & 1);
      const uint64_t size = std::min(pairs.unsigned_leb(), function.code.end - row.code.end);
      if (size == 0) break;
      row.code = {row.code.end, row.code.end + size};
      values.push_back(row);
    }
    return values;
  }

  std::string path(uint32_t unit, uint32_t file) const {
    if (file == UINT32_MAX) return {};
    const auto offset =
        from(header_.unit_files + (uint64_t{unit} + file) * 4).read<uint32_t>("file");
    if (offset == UINT32_MAX) return {};
    return join_path("", string_at(bytes_, header_.paths + offset));
  }

  struct InlinedCall {
    uint32_t name = 0;
    uint32_t site = 0;  // from the function's entry, an instruction with the line of the call
    uint32_t start_line = 0;
  };

  // Nothing if the runtime's data was not found, or is not laid out as expected.
  std::optional<InlinedCall> inlined_call(const GoFunction& function, uint32_t index) const {
    if (function_data_ == 0 || function.inlined_calls == UINT32_MAX) return std::nullopt;
    std::array<uint32_t, 5> words{};
    const size_t size = has_start_lines_ ? 16 : 20;
    const std::string_view bytes =
        binary_->bytes_at(function_data_ + function.inlined_calls + uint64_t{index} * size);
    if (bytes.copy(reinterpret_cast<char*>(words.data()), size) != size) return std::nullopt;
    const InlinedCall call = has_start_lines_ ? InlinedCall{words[1], words[2], words[3]}
                                              : InlinedCall{words[3], words[4]};
    const bool is_plausible = function.code.contains(function.code.start + call.site) &&
                              !name(call.name).empty() && name(call.name - 1).empty();
    return is_plausible ? std::optional(call) : std::nullopt;
  }

private:
  GoTables(const ElfFile& binary, std::string_view bytes, uint64_t address)
      : binary_(&binary),
        bytes_(bytes),
        header_(from(0).read<GoHeader>("header")),
        has_start_lines_(bytes.starts_with(go_1_20_start)) {
    read_module_data(address);
  }

  // It starts with pointers to the table and to its names.
  void read_module_data(uint64_t table) {
    constexpr size_t text_word = 22;
    const std::array<uint64_t, 2> start = {table, table + header_.names};
    for (const char* name : {".go.module", ".noptrdata"}) {
      const ElfSection* section = binary_->find_section(name);
      const std::string_view data = section != nullptr ? binary_->contents(*section) : "";
      const size_t at = data.find(reinterpret_cast<const char*>(start.data()), 0, sizeof start);
      if (at == std::string_view::npos) continue;
      const auto words =
          Reader(binary_->path(), data.substr(at)).read<std::array<uint64_t, 41>>("Go module");
      header_.text = words[text_word];
      function_data_ = words[has_start_lines_ ? 40 : 38];
    }
  }

  Reader from(uint64_t offset) const {
    Reader reader(binary_->path(), bytes_);
    reader.take(offset, "Go table");
    return reader;
  }

  const ElfFile* binary_;
  std::string_view bytes_;
  GoHeader header_;
  bool has_start_lines_;
  uint64_t function_data_ = 0;
};

// A unit is known by where its files start in the table of all, and a declaration by its name.
class GoUnits : public dwarf::Units {
public:
  explicit GoUnits(const GoTables& tables) : tables_(tables) {
    for (uint64_t index = 0; index < tables.function_count(); ++index) {
      const GoFunction function = tables.function(index);
      if (function.lines == 0 || function.code.start == function.code.end) continue;
      if (!ranges_.empty() && function.code.start < ranges_.back().code.end) continue;
      ranges_.push_back({function.code, function.unit});
      functions_of_unit_[function.unit].push_back(index);
      function_named_.emplace(function.name, index);
    }
  }

  std::vector<dwarf::UnitRange> ranges(Extent /*extent*/) override { return ranges_; }

  dwarf::UnitCode read_unit(uint64_t unit) override {
    code_ = {};
    declarations_.clear();
    for (const uint64_t index : functions_of_unit_[unit]) add_function(tables_.function(index));
    code_.path = [this, unit](uint32_t file) { return tables_.path(unit, file); };
    code_.declaration = [this](uint64_t key) { return declarations_.at(key); };
    return std::move(code_);
  }

private:
  struct OpenFunction : GoFunction {
    std::vector<GoValue> file_at, line_at, call_at;
    std::unordered_map<uint32_t, uint32_t> scope_of_call;
  };

  void add_function(const GoFunction& header) {
    constexpr uint32_t most_files = 1 << 20;
    OpenFunction function{header, tables_.values(header, header.files),
                          tables_.values(header, header.lines),
                          tables_.values(header, header.inlined_indexes)};
    function.scope_of_call[UINT32_MAX] = add_scope({declare(function)});
    for (uint64_t address = function.code.start, end = 0;; address = end) {
      const GoValue* file = row_holding(function.file_at, address);
      const GoValue* line = row_holding(function.line_at, address);
      const GoValue* call = row_holding(function.call_at, address);
      if (file == nullptr || line == nullptr) return;
      end = std::min({file->code.end, line->code.end, call ? call->code.end : UINT64_MAX});
      if (file->value >= most_files || line->value == UINT32_MAX) continue;
      code_.file_count = std::max(code_.file_count, file->value + 1);
      code_.rows.push_back(
          {.code = {address, end}, .file = file->value, .line = line->value, .is_statement = true});
      const uint32_t scope = scope_at(function, address, 0);
      code_.scopes.pieces.push_back({{address, end}, scope});
    }
  }

  uint32_t scope_at(OpenFunction& function, uint64_t address, int depth) {
    constexpr int deepest_inlining = 256;
    const uint32_t index = go_value_at(function.call_at, address);
    const auto known = function.scope_of_call.find(index);
    if (known != function.scope_of_call.end()) return known->second;
    const auto call = tables_.inlined_call(function, index);
    if (!call || depth == deepest_inlining) return function.scope_of_call[UINT32_MAX];
    const uint64_t site = function.code.start + call->site;
    const uint32_t caller = scope_at(function, site, depth + 1);
    // A function that also has code of its own must be declared alike, to share its row.
    if (const auto own = function_named_.find(call->name); own != function_named_.end()) {
      declare(tables_.function(own->second), call->name);
    } else if (!declarations_.contains(call->name)) {
      declarations_[call->name] = {
          .name = std::string(tables_.name(call->name)),
          .path = tables_.path(function.unit, go_value_at(function.file_at, address)),
          .line = call->start_line};
    }
    return function.scope_of_call[index] =
               add_scope({call->name, caller, go_value_at(function.file_at, site),
                          go_value_at(function.line_at, site)});
  }

  // A function and its wrapper for another calling convention share a name, so their keys differ.
  uint64_t declare(const GoFunction& function) {
    return declare(function, (uint64_t{function.entry} + 1) << 32);
  }

  uint64_t declare(GoFunction function, uint64_t key) {
    if (declarations_.contains(key)) return key;
    const uint64_t entry = function.code.start;
    function.code.end = entry + 1;
    const uint32_t first_line = go_value_at(tables_.values(function, function.lines), entry);
    const uint32_t file = go_value_at(tables_.values(function, function.files), entry);
    declarations_[key] = {.name = std::string(tables_.name(function.name)),
                          .path = tables_.path(function.unit, file),
                          .line = function.start_line != 0 ? function.start_line : first_line};
    return key;
  }

  uint32_t add_scope(const dwarf::Scope& scope) {
    code_.scopes.all.push_back(scope);
    return static_cast<uint32_t>(code_.scopes.size() - 1);
  }

  GoTables tables_;
  std::vector<dwarf::UnitRange> ranges_;
  std::map<uint64_t, std::vector<uint64_t>> functions_of_unit_;
  std::unordered_map<uint32_t, uint64_t> function_named_;

  // Of the unit being read.
  dwarf::UnitCode code_;
  std::unordered_map<uint64_t, dwarf::Declaration> declarations_;
};

}  // namespace

std::vector<ElfSymbol> go_functions(const ElfFile& binary) {
  std::vector<ElfSymbol> symbols;
  const std::optional<GoTables> tables = GoTables::find(binary);
  for (uint64_t index = 0; tables && index < tables->function_count(); ++index) {
    const GoFunction function = tables->function(index);
    symbols.push_back({.name = tables->name(function.name),
                       .address = function.code.start,
                       .size = function.code.end - function.code.start,
                       .section = 1,  // any but SHN_UNDEF
                       .type = STT_FUNC,
                       .binding = STB_GLOBAL});
  }
  return symbols;
}

std::unique_ptr<dwarf::Units> open_go_lines(const ElfFile& binary) {
  const std::optional<GoTables> tables = GoTables::find(binary);
  return tables ? std::make_unique<GoUnits>(*tables) : nullptr;
}

}  // namespace tally

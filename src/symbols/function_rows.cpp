#include "symbols/function_rows.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

std::vector<uint64_t> call_targets_in(const Profile& profile, ModuleId module) {
  std::vector<uint64_t> targets;
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    if (arc.calls == 0 || !arc.callee || profile.locations[arc.callee].module != module) continue;
    targets.push_back(profile.locations[arc.callee].address);
  }
  std::ranges::sort(targets);
  return targets;
}

// Of the functions that share the code, the one whose lines it has comes first. The variants of a
// constructor, and a function's local copies, are spelt alike once demangled, and count as one.
std::vector<std::string_view> distinct_functions(std::string_view symbol,
                                                 std::vector<std::string_view> aliases,
                                                 const SourceFunction& source) {
  if (aliases.empty()) return {symbol};
  std::ranges::sort(aliases);
  std::vector<std::string_view> symbols = {symbol};
  const auto spelling = [](std::string_view each) {
    return each.starts_with("_Z") ? demangle(each.substr(0, each.find('.'))) : short_name(each);
  };
  std::set<std::string> seen = {spelling(symbol)};
  for (const std::string_view alias : aliases) {
    if (seen.insert(spelling(alias)).second) symbols.push_back(alias);
  }
  const std::string described = spelling(source.symbol);
  const auto first = std::ranges::find_if(symbols, [&](std::string_view each) {
    return spelling(each) == described ||
           (described == source.symbol && short_name(each) == source.name);
  });
  if (first != symbols.end()) std::rotate(symbols.begin(), first, first + 1);
  return symbols;
}

}  // namespace

FunctionRows::FunctionRows(Profile& profile, ModuleId module, const FunctionMap& map)
    : profile_(profile),
      module_(module),
      module_name_(module ? base_name(profile.modules[module].path) : ""),
      map_(map) {
  if (module_name_.empty()) module_name_ = "[unknown]";
  for (const Function& function : profile.functions) {
    if (function.module == module && function.size > 0) {
      by_entry_.emplace(function.address, profile.functions.id_of(function));
    }
  }
}

CodeSpan FunctionRows::function_around(uint64_t address) {
  const CodeSpan* span = map_.find(address);
  if (span == nullptr) return function_in_gap(address);
  const CodeSpan* first = span->entry == span->code.start ? span : map_.find(span->entry);
  return first != nullptr ? *first : *span;
}

CodeSpan FunctionRows::function_in_gap(uint64_t address) {
  if (!call_targets_) call_targets_ = call_targets_in(profile_, module_);
  const std::vector<uint64_t>& targets = *call_targets_;
  const auto after = std::ranges::upper_bound(targets, address);
  AddressRange code{address, address + 1};
  if (const std::optional<AddressRange> gap = map_.gap_around(address)) {
    code = *gap;
  } else if (after != targets.begin() || module_name_.starts_with('[')) {
    code = {0, UINT64_MAX};  // with no file, only calls divide the code
  }
  if (after != targets.begin()) code.start = std::max(code.start, after[-1]);
  if (after != targets.end()) code.end = std::min(code.end, *after);
  if (code.end == UINT64_MAX) code.end = code.start + 1;
  return {code, code.start};
}

std::string FunctionRows::name_of(const CodeSpan& function, const SourceFunction& source) const {
  if (!source.name.empty() && (source.name_beats_symbol || function.symbol.empty())) {
    return source.name;
  }
  if (function.symbol.empty()) {
    return function.entry == 0 ? module_name_
                               : fmt::format("{}+{:#x}", module_name_, function.entry);
  }
  return short_name(function.symbol) + (function.kind == CodeSpan::Kind::plt_stub   ? "@plt"
                                        : function.kind == CodeSpan::Kind::resolver ? "@ifunc"
                                                                                    : "");
}

FunctionId FunctionRows::find(const CodeSpan& function) const {
  const auto found = by_entry_.find(function.entry);
  return found != by_entry_.end() ? found->second : FunctionId{};
}

FunctionId FunctionRows::add(CodeSpan function, const SourceFunction& source) {
  FunctionId& id = by_entry_[function.entry];
  if (id) return id;
  const std::vector<std::string_view> symbols =
      distinct_functions(function.symbol, map_.aliases_at(function.entry), source);
  function.symbol = symbols[0];
  Function row{.name = name_of(function, source),
               .symbol = function.symbol.empty() ? source.symbol : std::string(function.symbol),
               .module = module_,
               .file = source.file,
               .line = source.line,
               .address = function.entry,
               .size = function.code.end - function.code.start};
  if (function.kind == CodeSpan::Kind::plt_stub && !row.symbol.empty()) row.symbol += "@plt";
  for (const std::string_view alias : std::span(symbols).subspan(1)) {
    row.aliases.push_back({short_name(alias), std::string(alias)});
  }
  FunctionId unused;
  FunctionId& declared = source.file ? by_declaration_[{row.file, row.line, row.symbol}] : unused;
  if (declared && profile_.functions[declared].size == 0) {
    profile_.functions[id = declared] = std::move(row);
  } else {
    id = profile_.functions.add(std::move(row));
    if (!declared) declared = id;
  }
  return id;
}

FunctionId FunctionRows::add_inlined(const SourceFunction& source) {
  FunctionId& id = by_declaration_[{source.file, source.line, source.symbol}];
  if (!id) {
    id = profile_.functions.add({source.name.empty() ? "[inlined]" : source.name, source.symbol,
                                 module_, source.file, source.line});
  }
  return id;
}

}  // namespace tally

#include "symbols/function_glob.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

// The glob's first word, unless a demangler can make that up.
std::string_view word_required_by(std::string_view glob) {
  constexpr std::string_view made_up =
      " std string basic_string allocator istream ostream iostream basic_istream basic_ostream"
      " basic_iostream operator void bool char8_t char16_t char32_t wchar_t short int long signed"
      " unsigned __int128 __float128 _Float16 _Float32 _Float64 _Float128 float double auto"
      " decltype non virtual covariant transaction global TLS lambda";
  glob.remove_prefix(std::min(glob.find_first_not_of("*?"), glob.size()));
  const std::string_view word =
      glob.substr(0, std::ranges::find_if_not(glob, is_in_identifier) - glob.begin());
  return made_up.find(word) == std::string_view::npos ? word : "";
}

// Drops ".cold", ".part.0" and their like, and a symbol's version. A PLT stub is not its callee.
std::string_view without_suffixes(std::string_view name) {
  for (const std::string_view suffix : {".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.",
                                        ".llvm.", ".localalias", " [clone ", "@"}) {
    const size_t start = name.find(suffix, 1);
    const bool is_whole_word = start != name.npos && (!is_in_identifier(suffix.back()) ||
                                                      start + suffix.size() == name.size() ||
                                                      name[start + suffix.size()] == '.');
    if (is_whole_word && !name.ends_with("@plt")) name = name.substr(0, start);
  }
  return name;
}

// A namespace, a class, or the function's own name: "vector<int>" or "push_back(int) const".
struct NamePart {
  size_t start = 0;                          // in the whole name
  size_t bare_end = std::string_view::npos;  // before template arguments, tags and parameters
  size_t parameters = std::string_view::npos;
  size_t end = 0;  // before the separator
};

// Where the signs of "operator<<" or "operator()" end, given the place after the word.
size_t end_of_operator(std::string_view name, size_t at) {
  if (name.substr(at, 2) == "()" || name.substr(at, 2) == "[]") return at + 2;
  return std::min(name.find_first_not_of("<>=-!+*/%&|^~,", at), name.size());
}

// C++, Rust and Fortran put "::" between the parts; Go and Java put a dot.
std::vector<NamePart> parts_of(std::string_view name) {
  constexpr std::string_view keyword = "operator";
  const bool has_dots = name.find_first_of(" :+") == name.npos;
  const std::string_view separator = has_dots ? "." : "::";
  std::vector<NamePart> parts(1);
  size_t depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    NamePart& part = parts.back();
    if (at == part.start && name.substr(at).starts_with(keyword)) {
      at = end_of_operator(name, at + keyword.size()) - 1;
    } else if (std::string_view("<([{").find(name[at]) != name.npos) {
      if (depth++ > 0 || at == part.start) continue;
      part.bare_end = std::min(part.bare_end, at);
      if (name[at] == '(') part.parameters = std::min(part.parameters, at);
    } else if (std::string_view(">)]}").find(name[at]) != name.npos) {
      if (depth > 0 && name[at - 1] != '-') --depth;
    } else if (depth == 0 && name.substr(at).starts_with(separator)) {
      part.end = at;
      at += separator.size() - 1;
      parts.push_back({at + 1});
    }
  }
  parts.back().end = name.size();
  return parts;
}

}  // namespace

FunctionGlob::FunctionGlob(std::string glob)
    : glob_(std::move(glob)), required_word_(word_required_by(glob_)) {}

bool FunctionGlob::matches_name(std::string_view name) const {
  if (name.find(required_word_) == name.npos) return false;
  const auto is_match = [&](std::string_view form) {
    return !form.empty() && matches_glob(glob_, std::string(trim(form)));
  };
  if (is_match(name)) return true;
  name = without_suffixes(name);
  const std::vector<NamePart> parts = parts_of(name);
  const std::string_view without_parameters = name.substr(0, parts.back().parameters);
  std::string bare;
  for (size_t index = parts.size(); index-- > 0;) {
    const NamePart& part = parts[index];
    if (index + 1 < parts.size())
      bare.insert(0, name.substr(part.end, parts[index + 1].start - part.end));
    bare.insert(0, name.substr(part.start, std::min(part.bare_end, part.end) - part.start));
    if (is_match(name.substr(part.start)) || is_match(without_parameters.substr(part.start)) ||
        is_match(bare)) {
      return true;
    }
  }
  return false;
}

bool FunctionGlob::matches_symbol(std::string_view symbol) const {
  if (symbol.empty() || symbol.find(required_word_) == symbol.npos) return false;
  if (matches_name(symbol)) return true;
  const std::string whole = demangle(symbol);
  const std::string brief = short_name(symbol);
  return (brief != symbol && matches_name(brief)) || (whole != symbol && matches_name(whole));
}

bool FunctionGlob::matches(const Function& function) const {
  const auto is_match = [&](const auto& one) {
    return matches_name(one.name) || matches_symbol(one.symbol);
  };
  return is_match(function) || std::ranges::any_of(function.aliases, is_match);
}

std::vector<bool> functions_matching(const Profile& profile,
                                     const std::vector<std::string>& globs) {
  const std::vector<FunctionGlob> patterns(globs.begin(), globs.end());
  std::vector<bool> matches;
  for (const Function& function : profile.functions) {
    matches.push_back(std::ranges::any_of(
        patterns, [&](const FunctionGlob& pattern) { return pattern.matches(function); }));
  }
  return matches;
}

}  // namespace tally

#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1  // or libiberty declares its own, which clashes with glibc's
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // where Fedora has it
#endif

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "symbols/constraints.h"
#include "symbols/legacy_rust.h"

namespace tally {
namespace {

constexpr size_t longest_symbol = 8192;   // libiberty parses on the stack
constexpr size_t longest_name = 1 << 20;  // back references can make a name exponentially long

struct NameTooLong {};

void append_piece(const char* piece, size_t size, void* name) {
  if (static_cast<std::string*>(name)->append(piece, size).size() > longest_name) {
    throw NameTooLong();
  }
}

using Demangler = int(const char*, int, demangle_callbackref, void*);

std::optional<std::string> run_demangler(Demangler demangler, std::string_view symbol,
                                         int options) {
  if (symbol.size() > longest_symbol) return std::nullopt;
  std::string name;
  try {
    if (demangler(std::string(symbol).c_str(), options, append_piece, &name) != 0) return name;
  } catch (const NameTooLong&) {
    return std::nullopt;
  }
  return std::nullopt;
}

std::optional<std::string> demangle_rust(std::string_view symbol) {
  if (!symbol.starts_with("_R")) return demangle_legacy_rust(symbol);
  return run_demangler(rust_demangle_callback, symbol, DMGL_NO_OPTS);
}

std::optional<std::string> run_cpp_demangler(std::string_view symbol, int options) {
  // Its own limit, 1,024 bytes, is less than Boost needs.
  return run_demangler(cplus_demangle_v3_callback, symbol, options | DMGL_NO_RECURSE_LIMIT);
}

std::optional<std::string> demangle_cpp(std::string_view symbol, int options) {
  if (!symbol.starts_with("_Z")) return std::nullopt;
  if (auto name = run_cpp_demangler(symbol, options)) {
    constexpr std::string_view mark = "[friend]";  // which only a newer libiberty adds
    if (const size_t at = name->find(mark); at != name->npos) name->erase(at, mark.size());
    return name;
  }
  const auto simpler = options == DMGL_NO_OPTS ? without_constraints(symbol) : std::nullopt;
  return simpler ? run_cpp_demangler(*simpler, options) : std::nullopt;
}

// Flang's "_QMsolverFstepPinner": a capital says what each lower-case part is.
std::string demangle_flang(std::string_view symbol) {
  constexpr const char* capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string name;
  for (std::string_view rest = symbol.substr(2); rest.find_first_of("MSFP") == 0;) {
    const std::string_view part = rest.substr(1, rest.find_first_of(capitals, 1) - 1);
    if (!part.empty()) name.append(name.empty() ? "" : "::").append(part);
    if (rest[0] == 'P' && rest.size() == part.size() + 1 && !part.empty()) return name;
    rest.remove_prefix(part.size() + 1);
  }
  return std::string(symbol);
}

// Where the procedure's own name starts in gfortran's "__solver_MOD_step"; 0 in any other symbol.
size_t after_fortran_module(std::string_view symbol) {
  constexpr std::string_view mark = "_MOD_";
  const size_t at = symbol.starts_with("__") ? symbol.find(mark, 3) : std::string::npos;
  return at == std::string::npos ? 0 : at + mark.size();
}

// That one is "solver::step", and "__solver.impl_MOD_step", of a submodule, "solver::impl::step".
std::string demangle_fortran(std::string_view symbol) {
  if (symbol.starts_with("_Q")) return demangle_flang(symbol);
  const size_t procedure = after_fortran_module(symbol);
  if (procedure == 0) return std::string(symbol);
  std::string name;
  for (const std::string_view scope : split(symbol.substr(2, symbol.find("_MOD_", 3) - 2), '.')) {
    name.append(scope).append("::");
  }
  return name.append(symbol.substr(procedure));
}

// Whether a suffix marks a copy of a whole function, as opposed to a piece of one.
bool marks_a_copy(std::string_view word) {
  constexpr std::string_view words[] = {"isra",       "constprop", "lto_priv",   "llvm",
                                        "localalias", "__uniq",    "specialized"};
  return std::ranges::find(words, word) != std::end(words);
}

bool is_number(std::string_view word) {
  return word.find_first_not_of("0123456789") == std::string::npos;
}

// ".part.0" for ".part.0.isra.0".
std::string telling_suffixes(std::string_view suffixes) {
  std::string kept;
  if (suffixes.empty()) return kept;
  bool is_dropping = false;
  for (const std::string_view word : split(suffixes.substr(1), '.')) {
    if (!is_number(word)) is_dropping = marks_a_copy(word);
    if (!is_dropping) kept.append(".").append(word);
  }
  return kept;
}

bool is_in_rust_identifier(char letter) { return is_in_identifier(letter) || (letter & 0x80) != 0; }

// "<words::Words>::longest" is "words::Words::longest", as in the older scheme.
std::string without_type_brackets(std::string name) {
  if (!name.starts_with('<') || name.size() < 2 || !is_in_rust_identifier(name[1])) return name;
  size_t depth = 0;
  for (size_t at = 0; at < name.size() && (depth != 1 || name[at] != ' '); ++at) {
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && name[at - 1] != '-' && --depth == 0) return name.erase(at, 1).substr(1);
  }
  return name;
}

// Drops the paths inside angle brackets: "<Vec<T> as Drop>::drop". Long arguments of a turbofish
// become "...".
std::string shorten_rust(std::string_view name) {
  constexpr size_t longest_arguments = 32;
  std::string result;
  size_t depth = 0;
  size_t opened = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    if (depth > 0 && name.substr(at).starts_with("::") && is_in_rust_identifier(result.back()) &&
        at + 2 < name.size() && is_in_rust_identifier(name[at + 2])) {
      while (is_in_rust_identifier(result.back())) result.pop_back();
      ++at;
      continue;
    }
    if (name[at] == '<' && depth++ == 0) opened = result.size() + 1;
    if (name[at] == '>' && depth > 0 && name[at - 1] != '-' && --depth == 0) {
      const bool is_type = opened == 1 || result.compare(opened, 5, "impl ") == 0;
      if (!is_type && result.size() - opened > longest_arguments)
        result.replace(opened, result.size(), "...");
    }
    result += name[at];
  }
  return result;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  if (auto name = demangle_rust(symbol)) return *name;
  if (auto name = demangle_cpp(symbol, DMGL_PARAMS | DMGL_ANSI)) return *name;
  return demangle_fortran(symbol);
}

std::string short_name(std::string_view symbol) {
  if (auto name = demangle_rust(symbol)) return shorten_rust(without_type_brackets(*name));
  if (symbol.starts_with("__GI_")) symbol.remove_prefix(5);  // glibc's alias for its own calls
  const std::string_view stem =
      symbol.substr(0, symbol.find('.', after_fortran_module(symbol) + 1));
  const std::optional<std::string> name = demangle_cpp(stem, DMGL_NO_OPTS);
  return (name ? shorten(*name) : demangle_fortran(stem)) +
         telling_suffixes(symbol.substr(stem.size()));
}

}  // namespace tally

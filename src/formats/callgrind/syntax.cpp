#include "formats/callgrind/syntax.h"

#include <fmt/core.h>

#include "analysis/events.h"
#include "profile/markers.h"
#include "symbols/demangle.h"

namespace tally::callgrind {
namespace {

// C++'s parameters follow the name at once. "f (x.py:3)" and "(below main)" have none.
bool is_signature(std::string_view name) {
  for (size_t open = 0; (open = name.find('(', open + 1)) != name.npos;) {
    if (name[open - 1] != ' ' && name[open - 1] != '.') return true;
  }
  return name.starts_with("(anonymous namespace)::");
}

}  // namespace

// Rust's lifetimes stand within brackets.
size_t start_of_suffixes(std::string_view name) {
  int depth = 0;
  for (size_t at = 1; at + 1 < name.size(); ++at) {
    const char before = name[at - 1];
    if (before == '<' || before == '{') ++depth;
    if (before == '>' || before == '}') --depth;
    const bool is_lifetime = depth > 0 && std::string_view("<&, ").find(before) != name.npos &&
                             !name.substr(0, at).ends_with("operator<") &&
                             !name.substr(0, at).ends_with("operator<<");
    if (name[at] == '\'' && !is_lifetime) return at;
  }
  return name.size();
}

Function function_named(std::string_view text, std::string_view module_path) {
  if (is_unknown(text)) return {std::string(unknown_marker)};
  const auto address = text.starts_with("0x") ? parse_number(text) : std::nullopt;
  if (address && !is_unknown(module_path)) {
    return {fmt::format("{}+{:#x}", base_name(module_path), *address)};
  }
  if (address || text.find("+0x") != text.npos) return {std::string(text)};
  const std::string_view symbol = text.substr(0, text.find("@@", 1));
  return {is_signature(symbol) ? shorten(symbol) : short_name(symbol), std::string(symbol)};
}

std::optional<uint64_t> parse_number(std::string_view word) {
  return word.starts_with("0x") ? parse_unsigned(word.substr(2), 16) : parse_unsigned(word);
}

std::optional<uint64_t> parse_relative(std::string_view word, uint64_t previous) {
  if (word == "*") return previous;
  if (!word.starts_with('+') && !word.starts_with('-')) return parse_number(word);
  const std::optional<uint64_t> step = parse_number(word.substr(1));
  if (!step) return std::nullopt;
  if (word[0] == '-') return previous - std::min(previous, *step);
  return previous + std::min(*step, UINT64_MAX - previous);
}

std::optional<std::string_view> NameTable::expand(std::string_view text) {
  text = trim(text);
  const size_t close = text.find(')');
  const std::optional<uint64_t> number = text.starts_with('(') && close != text.npos
                                             ? parse_unsigned(text.substr(1, close - 1))
                                             : std::nullopt;
  if (!number) return text;
  const std::string_view name = trim(text.substr(close + 1));
  if (!name.empty()) return names_[*number] = name;
  const auto known = names_.find(*number);
  return known != names_.end() ? std::optional(known->second) : std::nullopt;
}

Event event_from_name(std::string_view word) {
  const std::string_view known = from_valgrind_name(word);
  Event event{known != word ? std::string(known) : snake_case(word)};
  if (event.name.empty()) event.name = word;
  const bool is_simulated =
      event.name.ends_with("_misses") || event.name.ends_with("_mispredictions") ||
      word.ends_with("dmr") || word.ends_with("dmw") || word.ends_with("2mr") ||
      word.ends_with("2mw") || word.starts_with("AcCost") || word.starts_with("SpLoss");
  if (is_simulated) event.kind = Accuracy::simulated;
  if (event.name.ends_with("_bytes")) event.unit = "bytes";
  return event;
}

std::string describe_event(const Event& event) {
  return printable(fmt::format("{} ({}, {}{})", event.name, name_of(event.kind), event.unit,
                               event.inclusive_is_estimated ? ", inclusive estimated" : ""));
}

void apply_description(std::string_view description, Event& event) {
  const size_t open = description.rfind('(');
  if (open == description.npos || !description.ends_with(')')) return;
  const auto facts = split(description.substr(open + 1, description.size() - open - 2), ',');
  for (const Accuracy kind :
       {Accuracy::exact, Accuracy::sampled, Accuracy::simulated, Accuracy::estimated}) {
    if (facts.size() < 2 || facts[0] != name_of(kind)) continue;
    event = {event.name, std::string(trim(facts[1])), kind, facts.size() > 2};
  }
}

}  // namespace tally::callgrind

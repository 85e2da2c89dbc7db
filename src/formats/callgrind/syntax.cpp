#include "formats/callgrind/syntax.h"

#include <fmt/core.h>

#include <cctype>

#include "analysis/events.h"

namespace tally::callgrind {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

std::string snake_case(std::string_view word) {
  std::string name;
  for (const unsigned char letter : word) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() ? std::string(word) : name;
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  size_t start = 0;
  while (start < text.size() && is_blank(text[start])) ++start;
  size_t end = start;
  while (end < text.size() && !is_blank(text[end])) ++end;
  const std::string_view word = text.substr(start, end - start);
  text.remove_prefix(end);
  return word;
}

std::optional<uint64_t> parse_number(std::string_view word) {
  return word.starts_with("0x") ? parse_unsigned(word.substr(2), 16) : parse_unsigned(word);
}

std::optional<uint64_t> parse_relative(std::string_view word, uint64_t previous) {
  if (word == "*") return previous;
  if (!word.starts_with('+') && !word.starts_with('-')) return parse_number(word);
  const std::optional<uint64_t> step = parse_number(word.substr(1));
  if (!step) return std::nullopt;
  // Some tools write negative costs, for memory that was freed.
  return word[0] == '+' ? previous + *step : previous - std::min(previous, *step);
}

std::string_view NameTable::expand(std::string_view text, const LineReader& lines) {
  text = trim(text);
  const size_t close = text.find(')');
  const std::optional<uint64_t> number = text.starts_with('(') && close != text.npos
                                             ? parse_unsigned(text.substr(1, close - 1))
                                             : std::nullopt;
  if (!number) return text;
  const std::string_view name = trim(text.substr(close + 1));
  if (!name.empty()) return names_[*number] = name;
  const auto known = names_.find(*number);
  if (known == names_.end()) lines.fail(fmt::format("the name ({}) was never defined", *number));
  return known->second;
}

Event event_from_name(std::string_view word) {
  const std::string_view known = from_valgrind_name(word);
  Event event{known != word ? std::string(known) : snake_case(word)};
  const bool is_simulated = event.name.ends_with("_misses") ||
                            event.name.ends_with("_mispredictions") || word.ends_with("dmr") ||
                            word.ends_with("dmw") || word.starts_with("AcCost") ||
                            word.starts_with("SpLoss");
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

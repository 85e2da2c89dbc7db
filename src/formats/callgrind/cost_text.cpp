#include "formats/callgrind/cost_text.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

#include "analysis/events.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/callgrind/syntax.h"
#include "formats/escapes.h"
#include "symbols/demangle.h"

namespace tally::callgrind {
namespace {

// "(12) step" would define a compressed name.
bool looks_special(std::string_view name) {
  return name == root_name ||
         (name.size() > 1 && name[0] == '(' && parse_unsigned(name.substr(1, 1)));
}

}  // namespace

std::vector<size_t> events_to_write(const Profile& profile, const CallgrindOptions& options) {
  if (profile.events.empty()) fail("this profile has no costs to write");
  if (!options.events.empty()) return options.events;
  std::vector<size_t> events(profile.events.size());
  std::iota(events.begin(), events.end(), 0);
  return events;
}

std::string description_lines(const Profile& profile, const CallgrindOptions& options) {
  std::string text;
  for (const std::string& line : options.descriptions) text += "desc: " + printable(line) + "\n";
  std::set<std::string_view> seen;
  for (const Run& run : profile.runs) {
    for (const std::string& note : run.notes) {
      if (seen.insert(note).second) text += "desc: Note: " + printable(note) + "\n";
    }
  }
  return text;
}

std::string command_text(const Profile& profile, const CallgrindOptions& options) {
  std::string command;
  for (const std::string& word :
       profile.runs.empty() ? Run().command : profile.runs.begin()->command) {
    command += (command.empty() ? "" : " ") + word;
  }
  return printable(options.command.value_or(command.empty() ? "???" : command));
}

std::string event_word(const Event& event) {
  std::string word = printable(to_valgrind_name(event.name));
  std::ranges::replace(word, ' ', '_');
  return word.empty() ? "unnamed" : word;
}

std::string events_line(const Profile& profile, const std::vector<size_t>& events) {
  std::string text = "events:";
  for (const size_t event : events) text += " " + event_word(profile.events[event]);
  return text + "\n";
}

void append_costs(std::string& text, std::span<const uint64_t> values,
                  std::span<const size_t> events) {
  char digits[24] = {' '};
  for (const size_t event : events) {
    text.append(digits, std::to_chars(digits + 1, std::end(digits), values[event]).ptr);
  }
  text += '\n';
}

std::string full_name(const Function& function) {
  const std::string whole = demangle(function.symbol);
  const bool says_more = whole != function.symbol || whole.find('(') != whole.npos;
  const std::string& name = says_more ? whole : function.name;
  if (name.empty()) return "???";
  const bool has_suffixes = start_of_suffixes(name) < name.size() || name.ends_with('\'');
  return escaped(name, std::string(has_suffixes ? "'" : "") + (looks_special(name) ? "(" : ""));
}

std::string short_name_line(const Profile& profile, const Function& function) {
  const Function read = function_named(full_name(function), path_of(profile, function.module));
  if (read.name == function.name || function.name.empty()) return {};
  return fmt::format("{}{}\n", short_name_comment, escaped(function.name));
}

std::string path_text(std::string_view path) {
  return path.empty() ? "???" : escaped(path, looks_special(path) ? "(" : "");
}

}  // namespace tally::callgrind

#include "formats/callgrind/cost_text.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

#include "analysis/events.h"
#include "base/error.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace tally::callgrind {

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
  return trim(name).empty() ? "???" : printable(name);
}

std::string file_text(const Profile& profile, FileId file) {
  return file && !trim(profile.files[file].path).empty() ? printable(profile.files[file].path)
                                                         : "???";
}

}  // namespace tally::callgrind

#include "collect/perf/event_names.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

std::string folded_event_name(std::string_view name) {
  if (name.starts_with("perf::")) name.remove_prefix(6);
  std::string folded;
  for (const unsigned char letter : name) {
    folded += static_cast<char>(letter == '_' ? '-' : std::tolower(letter));
  }
  return folded;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

std::string near_event_names(std::string_view spelling) {
  constexpr size_t most_suggestions = 3;
  const std::string wanted = folded_event_name(spelling);
  std::vector<std::pair<size_t, std::string>> near;
  for (const auto& names : {generic_event_names(), preset_event_names(), native_event_names()}) {
    for (const std::string& name : names) {
      const std::string folded = folded_event_name(name);
      const size_t distance = edit_distance(wanted, folded);
      const bool is_part = wanted.size() > 2 && folded.find(wanted) != std::string::npos;
      if (is_part || distance <= 1 + wanted.size() / 5) near.emplace_back(distance, name);
    }
  }
  std::ranges::stable_sort(near, {}, [](const auto& pair) { return pair.first; });
  std::string text;
  for (size_t index = 0; index < std::min(near.size(), most_suggestions); ++index) {
    text += (index == 0 ? "" : ", ") + near[index].second;
  }
  return text;
}

// Splits at the commas that are outside {...} and PMU/.../.
std::vector<std::string_view> split_event_list(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_braces = false;
  bool in_slashes = false;
  size_t start = 0;
  for (size_t index = 0; index < list.size(); ++index) {
    if (list[index] == '{' || list[index] == '}') in_braces = list[index] == '{';
    if (list[index] == '/') in_slashes = !in_slashes;
    if (list[index] != ',' || in_braces || in_slashes) continue;
    items.push_back(trim(list.substr(start, index - start)));
    start = index + 1;
  }
  items.push_back(trim(list.substr(start)));
  return items;
}

}  // namespace

EventRecipe parse_event(std::string_view spelling) {
  if (spelling.empty()) fail("an event's name is empty");
  if (auto recipe = find_event_recipe(spelling)) return *recipe;
  const std::string near = near_event_names(spelling);
  fail("{}: no such event{} (see 'tally stat --list')", spelling,
       near.empty() ? "" : "; did you mean " + near + "?");
}

std::vector<EventGroup> parse_event_lists(const std::vector<std::string>& lists) {
  std::vector<EventGroup> groups;
  std::set<std::string> seen;
  for (const std::string& list : lists) {
    for (std::string_view item : split_event_list(list)) {
      if (item.starts_with('{') && item.ends_with('}')) item = item.substr(1, item.size() - 2);
      EventGroup group;
      for (const std::string_view spelling : split_event_list(item)) {
        // Every profile of counters has the wall time.
        if (spelling == "duration_time" || spelling == "wall_time") continue;
        EventRecipe recipe = parse_event(spelling);
        if (seen.insert(recipe.name).second) group.push_back(std::move(recipe));
      }
      if (!group.empty()) groups.push_back(std::move(group));
    }
  }
  return groups;
}

Event profile_event(const EventRecipe& recipe, Accuracy kind) {
  return {.name = recipe.name, .unit = recipe.is_time() ? "nanoseconds" : "count", .kind = kind};
}

}  // namespace tally

#include "analysis/matching.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "analysis/lookup.h"
#include "analysis/nameless_code.h"
#include "base/text.h"

namespace tally {
namespace {

// What a function is known by. The program's own name is left out, since builds differ in it.
struct Identity {
  FunctionId id;
  const Function& function;
  std::string_view module;
  std::string_view file;
  bool is_nameless = false;
  bool is_same_build = false;
  uint64_t calls = 0;
  uint64_t cost = 0;
};

std::vector<Identity> identities(const Profile& profile, const Profile& other,
                                 const FunctionCosts& costs, size_t event) {
  std::set<std::string_view> other_names;
  std::set<std::string_view> other_builds;
  for (const Module& module : other.modules) {
    other_names.insert(base_name(module.path));
    other_builds.insert(module.build_id);
  }
  std::vector<Identity> result;
  for (const Function& function : profile.functions) {
    const FunctionId id = profile.functions.id_of(function);
    const std::string_view module = base_name(path_of(profile, function.module));
    const bool is_by_address = is_nameless(profile, function) && function.name != module;
    const std::string_view build =
        function.module ? profile.modules[function.module].build_id : std::string_view();
    result.push_back({id, function, other_names.contains(module) ? module : "",
                      base_name(path_of(profile, function.file)), is_by_address,
                      !build.empty() && other_builds.contains(build), costs.calls[id.index],
                      costs.self[id.index][event]});
  }
  return result;
}

// A rule gives a function its key, or none if it does not apply. The strictest come first.
using Rule = std::string (*)(const Identity&);

std::string if_named(const Identity& of, const std::string& key) {
  return of.is_nameless ? "" : key;
}
std::string if_nameless(const Identity& of, const std::string& key) {
  return of.is_nameless ? fmt::format("{}\n{}", of.module, key) : "";
}
std::string_view offset_in_name(const Identity& of) {
  return std::string_view(of.function.name).substr(of.function.name.rfind('+') + 1);
}

constexpr Rule matching_rules[] = {
    [](const Identity& of) {
      return if_named(of, fmt::format("{}\n{}\n{}\n{}", of.module, of.file, of.function.symbol,
                                      of.function.name));
    },
    [](const Identity& of) { return if_named(of, of.function.symbol); },
    [](const Identity& of) {
      return if_named(of, fmt::format("{}\n{}", of.file, of.function.name));
    },
    [](const Identity& of) { return if_named(of, of.function.name); },
    // What the compiler made of a function, such as "f.part.0", changes with small edits.
    [](const Identity& of) {
      return if_named(of, of.function.name.substr(0, of.function.name.find(".part.")));
    },
    [](const Identity& of) {
      return of.is_same_build ? if_nameless(of, std::string(offset_in_name(of))) : "";
    },
    [](const Identity& of) {
      return if_nameless(of, fmt::format("{} {} {}", of.function.size, of.calls, of.cost));
    },
    [](const Identity& of) {
      return of.function.size == 0
                 ? ""
                 : if_nameless(of, fmt::format("{} {}", of.function.size, of.calls));
    },
    [](const Identity& of) { return if_nameless(of, std::string(offset_in_name(of))); },
};

int64_t distance(uint32_t from, uint32_t to) { return int64_t{to} - int64_t{from}; }

// Any pairing is better than none, but a cost that is unchanged says most.
uint32_t likeness(const Both<std::vector<LineTraits>>& lines, Both<uint32_t> start,
                  Both<size_t> at) {
  const LineTraits& old_line = lines.before[at.before];
  const LineTraits& new_line = lines.after[at.after];
  const auto gap_above = [](const std::vector<LineTraits>& side, size_t index, uint32_t first) {
    return distance(index > 0 ? side[index - 1].number : first, side[index].number);
  };
  const auto gap_below = [](const std::vector<LineTraits>& side, size_t index) {
    return index + 1 < side.size() ? distance(side[index].number, side[index + 1].number) : 0;
  };
  uint32_t score = 1;
  if (old_line.cost == new_line.cost) score += 8;
  if (old_line.instructions == new_line.instructions) score += 3;
  if (gap_above(lines.before, at.before, start.before) ==
      gap_above(lines.after, at.after, start.after))
    ++score;
  if (gap_below(lines.before, at.before) == gap_below(lines.after, at.after)) ++score;
  if (distance(start.before, old_line.number) == distance(start.after, new_line.number)) ++score;
  return score;
}

}  // namespace

std::vector<Diff::FunctionPair> match_functions(const Diff& diff) {
  const std::vector<Identity> old_side =
      identities(diff.before, diff.after, diff.old_costs, diff.events[0].before);
  const std::vector<Identity> new_side =
      identities(diff.after, diff.before, diff.new_costs, diff.events[0].after);
  Both<std::vector<bool>> matched{std::vector<bool>(old_side.size()),
                                  std::vector<bool>(new_side.size())};
  std::vector<Diff::FunctionPair> pairs;
  for (const Rule rule : matching_rules) {
    std::unordered_map<std::string, Both<std::vector<const Identity*>>> groups;
    for (const Identity& function : old_side) {
      if (!matched.before[function.id.index]) groups[rule(function)].before.push_back(&function);
    }
    for (const Identity& function : new_side) {
      if (!matched.after[function.id.index]) groups[rule(function)].after.push_back(&function);
    }
    groups.erase("");
    // Functions that a rule cannot tell apart are paired in the order of the source, if there are
    // as many on both sides.
    for (auto& [key, group] : groups) {
      if (group.before.size() != group.after.size()) continue;
      const auto place = [](const Identity* of) {
        return std::tuple(of->function.line, of->function.address, of->id);
      };
      std::ranges::sort(group.before, {}, place);
      std::ranges::sort(group.after, {}, place);
      for (size_t index = 0; index < group.before.size(); ++index) {
        pairs.push_back({group.before[index]->id, group.after[index]->id});
        matched.before[pairs.back().before.index] = matched.after[pairs.back().after.index] = true;
      }
    }
  }
  for (const Identity& function : old_side) {
    if (!matched.before[function.id.index]) pairs.push_back({function.id, {}});
  }
  for (const Identity& function : new_side) {
    if (!matched.after[function.id.index]) pairs.push_back({{}, function.id});
  }
  std::ranges::sort(pairs);
  return pairs;
}

std::vector<Both<size_t>> pair_by_distance(const Both<std::vector<LineTraits>>& lines,
                                           Both<uint32_t> start) {
  std::map<int64_t, Both<size_t>> by_distance;
  const auto at = [&](uint32_t first, const LineTraits& line) -> Both<size_t>& {
    return by_distance.try_emplace(distance(first, line.number), Both<size_t>{SIZE_MAX, SIZE_MAX})
        .first->second;
  };
  for (size_t index = 0; index < lines.before.size(); ++index)
    at(start.before, lines.before[index]).before = index;
  for (size_t index = 0; index < lines.after.size(); ++index)
    at(start.after, lines.after[index]).after = index;
  std::vector<Both<size_t>> pairs;
  for (const auto& [offset, pair] : by_distance) pairs.push_back(pair);
  return pairs;
}

// The usual dynamic programme for aligning two sequences.
std::vector<Both<size_t>> align_lines(const Both<std::vector<LineTraits>>& lines,
                                      Both<uint32_t> start) {
  constexpr size_t largest_table = size_t{1} << 24;
  const size_t rows = lines.before.size() + 1;
  const size_t columns = lines.after.size() + 1;
  if (rows * columns > largest_table) return pair_by_distance(lines, start);

  std::vector<uint32_t> table(rows * columns);
  const auto best = [&](size_t row, size_t column) -> uint32_t& {
    return table[row * columns + column];
  };
  const auto if_paired = [&](size_t row, size_t column) {
    return best(row + 1, column + 1) + likeness(lines, start, {row, column});
  };
  for (size_t row = rows - 1; row-- > 0;) {
    for (size_t column = columns - 1; column-- > 0;) {
      best(row, column) =
          std::max({if_paired(row, column), best(row + 1, column), best(row, column + 1)});
    }
  }
  std::vector<Both<size_t>> pairs;
  for (size_t row = 0, column = 0; row + 1 < rows || column + 1 < columns;) {
    if (row + 1 < rows && column + 1 < columns && best(row, column) == if_paired(row, column)) {
      pairs.push_back({row++, column++});
    } else if (row + 1 < rows && best(row, column) == best(row + 1, column)) {
      pairs.push_back({row++, SIZE_MAX});
    } else {
      pairs.push_back({SIZE_MAX, column++});
    }
  }
  return pairs;
}

}  // namespace tally

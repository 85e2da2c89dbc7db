#include "formats/lcov.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "analysis/coverage.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

// The counts of the ways out of each branch, by the branch's line.
using BranchesByLine = std::multimap<uint32_t, std::vector<uint64_t>>;

std::map<std::string_view, BranchesByLine> branches_by_file(const Profile& profile) {
  std::map<LocationId, std::vector<BranchEdge>> edges_from;
  for (const BranchEdge& edge : profile.branches) edges_from[edge.from].push_back(edge);
  std::vector<LocationId> order;
  for (const auto& [from, edges] : edges_from) {
    if (edges.size() > 1) order.push_back(from);
  }
  // Files of different runs can be added up only if they number the branches alike.
  const auto address_of = [&](LocationId id) { return profile.locations[id].address; };
  std::ranges::stable_sort(order, {}, address_of);

  std::map<std::string_view, BranchesByLine> files;
  for (const LocationId from : order) {
    std::vector<BranchEdge>& edges = edges_from[from];
    std::ranges::stable_sort(edges, {}, [&](const BranchEdge& edge) {
      return std::pair(edge.kind != BranchKind::not_taken, edge.to ? address_of(edge.to) : 0);
    });
    std::vector<uint64_t> counts;
    std::ranges::transform(edges, std::back_inserter(counts), &BranchEdge::count);
    const Position position = position_at(profile, from);
    files[path_of(profile, position.file)].emplace(position.line, std::move(counts));
  }
  return files;
}

// The format has no way to quote.
std::string lcov_field(std::string_view text, std::string_view forbidden) {
  std::string field(text);
  std::ranges::replace_if(
      field, [&](char c) { return forbidden.find(c) != forbidden.npos; }, '_');
  return field;
}

using Functions = std::vector<FunctionCoverage>;

std::map<std::string_view, Functions> inlined_functions_by_file(const Profile& profile) {
  std::set<FunctionId> ids;
  for (const Position& position : profile.positions) {
    if (position.inlined_at) ids.insert(position.function);
  }
  std::map<std::string_view, Functions> files;
  for (const FunctionId id : ids) {
    const Function& function = profile.functions[id];
    if (function.symbol.empty() || function.line == 0) continue;
    files[path_of(profile, function.file)].push_back(
        {function.name, function.symbol, function.line});
  }
  return files;
}

// lcov 1 cannot read where a function ends, so lcov 2 takes it to end where the next one starts. It
// then requires a count for the first line, and calls exactly if some line up to that end ran.
Functions functions_for_lcov(const FileCoverage& file, const Functions& inlined) {
  Functions functions = file.functions;
  std::set<std::string_view> symbols;
  for (const FunctionCoverage& function : file.functions) symbols.insert(function.symbol);
  std::set<std::string_view> ran_inlined;
  for (const FunctionCoverage& function : inlined) {
    ran_inlined.insert(function.symbol);
    if (symbols.insert(function.symbol).second) functions.push_back(function);
  }
  std::ranges::stable_sort(functions, std::greater<>(), &FunctionCoverage::line);

  Functions kept;
  auto end = file.lines.end();
  for (auto group = functions.begin(); group != functions.end();) {  // of those on one line
    const auto next = std::ranges::upper_bound(group, functions.end(), group->line,
                                               std::greater<>(), &FunctionCoverage::line);
    const std::span here(std::exchange(group, next), next);
    const auto first = file.lines.lower_bound(here.front().line);
    const auto hit = std::find_if(first, end, [](const auto& line) { return line.second != 0; });
    for (FunctionCoverage& function : here) {
      if (function.calls == 0 && hit != end && ran_inlined.contains(function.symbol))
        function.calls = hit->second;
    }
    const bool was_called = std::ranges::any_of(here, &FunctionCoverage::calls);
    const bool joins_next = first == end && end != file.lines.end() && end->second != 0;
    if (joins_next ? !was_called : first == end || was_called != (hit != end)) continue;
    for (FunctionCoverage& function : here) function.line = first->first;
    kept.insert(kept.end(), here.rbegin(), here.rend());
    end = first;
  }
  std::ranges::reverse(kept);
  return kept;
}

void add_function_records(std::string& text, const Functions& functions) {
  size_t hit = 0;
  std::string counts;
  for (const FunctionCoverage& function : functions) {
    const std::string name = lcov_field(function.symbol, ",\r\n");
    text += fmt::format("FN:{},{}\n", function.line, name);
    counts += fmt::format("FNDA:{},{}\n", function.calls, name);
    hit += function.calls != 0 ? 1 : 0;
  }
  text += fmt::format("{}FNF:{}\nFNH:{}\n", counts, functions.size(), hit);
}

// An optimiser may move a branch away from the rest of its line. lcov 2 refuses a line that ran
// while none of its branches did, and the reverse.
void drop_stray_branches(BranchesByLine& branches, const LineExecutions& lines) {
  for (const auto& [line, count] : lines) {
    const auto [first, end] = branches.equal_range(line);
    const bool branched = std::any_of(
        first, end, [](const auto& branch) { return std::ranges::max(branch.second) != 0; });
    if (branched != (count != 0)) branches.erase(first, end);
  }
}

void add_branch_records(std::string& text, const FileCoverage& file,
                        const BranchesByLine& branches) {
  size_t found = 0;
  size_t hit = 0;
  std::map<uint32_t, size_t> blocks;
  for (const auto& [line, counts] : branches) {
    if (!file.lines.contains(line)) continue;
    const size_t block = blocks[line]++;
    const bool ran = std::ranges::max(counts) != 0;
    for (size_t way = 0; way < counts.size(); ++way, ++found) {
      text += fmt::format("BRDA:{},{},{},{}\n", line, block, way,
                          ran ? std::to_string(counts[way]) : "-");
      hit += counts[way] != 0 ? 1 : 0;
    }
  }
  if (found != 0) text += fmt::format("BRF:{}\nBRH:{}\n", found, hit);
}

std::string lcov_text(const Profile& profile) {
  auto branches = branches_by_file(profile);
  auto inlined = inlined_functions_by_file(profile);
  std::string text;
  for (const FileCoverage& file : coverage_of(profile)) {
    text += fmt::format("TN:\nSF:{}\n", lcov_field(file.source.path, "\r\n"));
    add_function_records(text, functions_for_lcov(file, inlined[file.source.path]));
    if (profile.find_event("instructions"))
      drop_stray_branches(branches[file.source.path], file.lines);
    add_branch_records(text, file, branches[file.source.path]);
    for (const auto& [line, count] : file.lines) {
      fmt::format_to(std::back_inserter(text), "DA:{},{}\n", line, count);
    }
    text +=
        fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), executed_lines(file.lines));
  }
  if (text.empty()) {
    fail(
        "the profile has no line counts: build with 'tally cc -ql', or with -g and run under "
        "'tally count'");
  }
  return text;
}

}  // namespace

std::string write_lcov(const Profile& profile, const ExportOptions& options) {
  if (!profile.find_event("instructions")) return lcov_text(profile);
  // A counted run knows only the units that ran; the others are in the binary.
  Profile whole = profile;
  Naming naming;
  if (!options.binary.empty()) naming.binaries = {options.binary};
  for (const std::string& warning : add_unexecuted_lines(whole, naming)) options.warn(warning);
  return lcov_text(whole);
}

}  // namespace tally

#include "analysis/shared_lines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/lookup.h"
#include "profile/numbers.h"

namespace tally {
namespace {

std::string name_threads(const std::set<uint32_t>& numbers) {
  constexpr size_t most_named = 4;
  if (numbers.size() < 2 || numbers.contains(0)) return "threads";
  if (numbers.size() > most_named) return counted(numbers.size(), "thread");
  return fmt::format("threads {} and {}", fmt::join(numbers.begin(), --numbers.end(), ", "),
                     *numbers.rbegin());
}

}  // namespace

std::vector<SharedData> shared_data(const Profile& profile, const DataRows& rows) {
  std::map<std::pair<SharedData::Side, SharedData::Side>, SharedData> pairs;
  std::map<ThreadId, uint32_t> numbers;
  for (const LineTransfer& row : profile.line_transfers) {
    SharedData::Side first{
        rows.object_row(row.writer_object),
        rows.name_of_field(row.writer_object, row.writer_type, row.writer_offset),
        rows.line_of(row.writer_location)};
    SharedData::Side second{rows.object_row(row.object),
                            rows.name_of_field(row.object, row.type, row.offset),
                            rows.line_of(row.location), row.is_write};
    if (row.is_write && second < first) std::swap(first, second);
    SharedData& sum = pairs.try_emplace({first, second}, SharedData{first, second}).first->second;
    sum.has_members = row.type && row.writer_type;
    for (const ThreadId thread : {row.thread, row.writer_thread}) {
      if (!numbers.contains(thread)) numbers[thread] = thread_number(profile, thread);
      sum.threads.insert(numbers[thread]);
    }
    sum.functions.insert(function_at(profile, row.location));
    sum.false_sharing += row.false_sharing;
    sum.true_sharing += row.true_sharing;
  }
  // A thread that loads a value to store it again meets the other's write with its load.
  std::set<std::tuple<uint32_t, std::string, DataRows::Line>> writes;
  for (const auto& [sides, sum] : pairs)
    writes.emplace(sum.first.object, sum.first.field, sum.first.line);
  for (auto pair = pairs.begin(); pair != pairs.end();) {
    SharedData part = pair->second;
    if (part.second.is_write ||
        !writes.contains({part.second.object, part.second.field, part.second.line})) {
      ++pair;
      continue;
    }
    pair = pairs.erase(pair);
    part.second.is_write = true;
    if (part.second < part.first) std::swap(part.first, part.second);
    const auto [found, is_new] = pairs.try_emplace({part.first, part.second}, part);
    if (is_new) continue;
    SharedData& sum = found->second;
    sum.threads.merge(part.threads);
    sum.functions.merge(part.functions);
    sum.false_sharing += part.false_sharing;
    sum.true_sharing += part.true_sharing;
  }
  std::vector<SharedData> all;
  all.reserve(pairs.size());
  for (auto& [sides, sum] : pairs) all.push_back(std::move(sum));
  std::ranges::stable_sort(all, std::greater(), [](const SharedData& each) {
    return std::pair(each.false_sharing, each.true_sharing);
  });
  return all;
}

std::string describe(const SharedData& shared, const DataRows& rows) {
  const auto& [first, second] = std::tie(shared.first, shared.second);
  const std::string& object = rows.objects()[first.object].name;
  const bool is_false = shared.false_sharing > shared.true_sharing;
  std::string what = fmt::format("the same bytes of `{}`", object);
  if (first.object != second.object) {
    what = fmt::format("`{}` and `{}`, which share a line", object,
                       rows.objects()[second.object].name);
  } else if (is_false) {
    const char* part = !shared.has_members           ? "bytes"
                       : first.field == second.field ? "elements"
                                                     : "members";
    what = fmt::format("different {} of one line of `{}`", part, object);
  } else if (first.field != second.field) {
    what = fmt::format("one line of `{}`, and have bytes of it in common", object);
  }
  const auto access = [&](const SharedData::Side& side) {
    const std::string& whole = rows.objects()[side.object].name;
    std::string line = "in " + rows.name_of(side.line);
    if (side.field == whole) return line;
    const bool is_offset = side.field.starts_with(whole + ", ");
    return (is_offset ? side.field.substr(whole.size() + 2) : "`" + side.field + "`") + " " + line;
  };
  const bool are_alike = first.field == second.field && first.line == second.line;
  return fmt::format("{} {} {}: {}{}", name_threads(shared.threads),
                     second.is_write ? "write" : "write and read", what, access(first),
                     are_alike ? "" : " and " + access(second));
}

}  // namespace tally

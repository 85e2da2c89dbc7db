#include "compat/valgrind/massif.h"

#include <algorithm>
#include <charconv>

#include "analysis/lookup.h"
#include "analysis/row_edits.h"
#include "base/error.h"
#include "base/messages.h"
#include "base/text.h"
#include "collect/heap/blame.h"
#include "collect/heap/heap.h"
#include "compat/valgrind/valgrind_options.h"
#include "symbols/function_glob.h"
#include "symbols/symbolize.h"

namespace tally {

bool MassifRequest::read_option(const std::string& name, const std::string& value) {
  const auto read_number = [&](auto& number, uint64_t least, uint64_t most) {
    const char* end = value.data() + value.size();
    const auto parsed = std::from_chars(value.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end || !(number >= least && number <= most))
      fail("{}={}: the value must be from {} to {}", name, value, least, most);
  };
  if (name == "--time-unit") {
    if (value != "i" && value != "ms" && value != "B")
      fail("--time-unit={}: it must be i, ms or B", value);
    time_unit = value;
  } else if (name == "--alloc-fn" || name == "--ignore-fn") {
    (name == "--alloc-fn" ? allocating_functions : ignored_functions).push_back(value);
  } else if (name == "--depth") {
    read_number(file.depth, 1, 200);
  } else if (name == "--threshold") {
    read_number(file.threshold, 0, 100);
  } else if (name == "--detailed-freq") {
    read_number(file.detailed_frequency, 1, 1'000'000);
  } else if (name == "--max-snapshots") {
    read_number(file.most_snapshots, 10, 1000);
  } else {
    return false;
  }
  const bool is_first = file.description == MassifOptions().description;
  file.description = fmt::format("{}{}={}", is_first ? "" : file.description + " ", name, value);
  return true;
}

ExitStatus run_massif(const MassifRequest& request, const std::vector<std::string>& command,
                      bool follows_exec, const std::string& file_pattern) {
  if (request.time_unit == "i")
    warn("--time-unit=i: the program runs natively, so times are in ms");
  Collected result =
      record_heap({.command = command,
                   .follows_exec = follows_exec,
                   .clock = request.time_unit == "B" ? HeapClock::bytes : HeapClock::nanoseconds});
  Profile& profile = result.profile;
  std::ranges::for_each(symbolize(profile, result.naming), print_warning);
  std::ranges::for_each(result.warnings, print_warning);
  const std::vector<bool> allocates = functions_matching(profile, request.allocating_functions);
  charge_callers_of(profile, [&](const Function& function) {
    return allocates[profile.functions.id_of(function).index];
  });
  const std::vector<bool> ignored = functions_matching(profile, request.ignored_functions);
  keep_stack_costs(profile, [&](const StackCost& key) {
    return !ignored[function_at(profile, profile.stacks[key.stack].location).index];
  });
  for (const ProcessHeap& heap : profile.heaps) {
    stream_output(expand_file_name(file_pattern, profile.processes[heap.process].pid),
                  [&](const ByteSink& out) { write_massif(profile, heap, request.file, out); });
  }
  return result.status.value_or(ExitStatus{});
}

}  // namespace tally

#include "formats/callgrind/header.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "formats/callgrind/syntax.h"

namespace tally::callgrind {
namespace {

constexpr size_t most_events = 256;

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto word = take_word(text); !word.empty(); word = take_word(text)) words.push_back(word);
  return words;
}

// Where calls of a function state more than its own lines and calls hold, the rest is its own.
// Tools round each line down, so a little is no evidence.
void charge_unexplained_costs(Profile& profile) {
  Costs stated(profile.functions.size(), profile.events.size());
  Costs explained = FunctionCosts(profile).self;
  std::vector<SelfCost> entries(profile.functions.size());
  std::vector<uint64_t> lines(profile.functions.size());
  for (const SelfCost& cost : profile.self_costs.keys()) {
    ++lines[function_at(profile, cost.location).index];
  }
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    if (arc.site) ++lines[function_at(profile, arc.site).index];
    const uint32_t callee = function_at(profile, arc.callee).index;
    stated.add(callee, profile.arcs.values(row));
    entries[callee] = {arc.callee, arc.thread};
    if (arc.site) explained.add(function_at(profile, arc.site).index, profile.arcs.values(row));
  }
  const size_t rows = profile.self_costs.size();
  for (size_t function = 0; function < entries.size(); ++function) {
    const std::span<uint64_t> rest = stated[function];
    for (size_t event = 0; event < rest.size(); ++event) {
      rest[event] -= std::min(rest[event], explained[function][event]);
      if (rest[event] <= lines[function]) rest[event] = 0;
    }
    if (any_cost(rest)) profile.self_costs.add(entries[function], rest);
  }
  if (profile.self_costs.size() == rows) return;
  profile.runs.begin()->notes.emplace_back(
      "some calls in the file cost more than the lines of the function called; the rest counts as "
      "its self cost");
}

}  // namespace

HeaderReader::HeaderReader(Profile& profile, const LineReader& lines, bool has_calls)
    : profile_(profile), lines_(lines), has_callgrind_lines_(has_calls) {
  profile.runs.add({});
}

void HeaderReader::read(std::string_view key, std::string_view value) {
  has_callgrind_lines_ |= key == "version" || key == "creator" || key == "positions";
  has_cachegrind_header_ |= key == "desc" || key == "cmd";
  if (key == "version" && parse_number(split(value, '.')[0]).value_or(0) > 1) {
    lines_.fail(fmt::format("version {} of Callgrind's format is not supported", value));
  } else if (key == "creator") {
    is_from_callgrind_ = value.starts_with("callgrind") || value.starts_with("calltree-");
    is_from_tally_ = value.starts_with("tally");
    run().tool_version = value;
  } else if (key == "cmd") {
    const std::vector<std::string_view> words = words_of(value);
    command_.assign(words.begin(), words.end());
    if (run().command.empty()) run().command = command_;
  } else if (key == "pid" || key == "thread") {
    (key == "pid" ? pid_ : tid_) = read_id(value);
    thread_ = {};
  } else if (key == "positions") {
    columns_.clear();
    for (const std::string_view word : words_of(value)) {
      const bool is_address = word == "instr" || word == "addr";
      columns_.push_back(word == "line" ? Column::line
                         : is_address   ? Column::address
                                        : Column::other);
    }
  } else if (key == "events") {
    read_events(value);
  } else if (key == "event") {
    const size_t colon = std::min(value.find(':'), value.size());
    event_descriptions_[trim(value.substr(0, colon))] = trim(value.substr(colon));
  } else if (key == "desc") {
    read_description(value);
  } else if (key == "totals" || (key == "summary" && is_cachegrind())) {
    has_totals_ = true;
    add_stated(stated_total_, value);
  } else if (key == "summary") {
    add_stated(summary_ ? *summary_ : summary_.emplace(), value);
  }
}

uint32_t HeaderReader::read_id(std::string_view value) const {
  const std::optional<uint64_t> id = parse_number(value);
  if (!id || *id > UINT32_MAX)
    lines_.fail(fmt::format("'{}' is not a process or thread id", value));
  return static_cast<uint32_t>(*id);
}

void HeaderReader::read_events(std::string_view names) {
  const std::vector<std::string_view> words = words_of(names);
  has_totals_ = false;
  if (words.empty() || words.size() > most_events) lines_.fail("there must be 1 to 256 events");
  if (words == event_words_) return;
  if (!event_words_.empty()) lines_.fail("this part has other events than the first");
  event_words_ = words;
  for (const std::string_view word : words) {
    Event event = event_from_name(word);
    if (profile_.find_event(event.name)) event.name += fmt::format("_{}", profile_.events.size());
    profile_.events.push_back(event);
  }
}

void HeaderReader::read_description(std::string_view text) {
  if (text == uncounted_calls) calls_are_counted_ = false;
  const size_t colon = text.find(':');
  if (colon == text.npos) return;
  const std::string kind(text.substr(0, colon));
  const std::string value(trim(text.substr(colon + 1)));
  if (kind.ends_with(" cache") && !value.empty()) run().settings[kind] = value;
  if (kind == "Note") run().notes.push_back(value);
}

void HeaderReader::add_stated(uint64_t& sum, std::string_view numbers) const {
  sum += std::min(parse_number(take_word(numbers)).value_or(0), UINT64_MAX - sum);
}

ThreadId HeaderReader::thread() {
  if (thread_) return thread_;
  ProcessId& process = processes_[pid_];
  if (!process) process = profile_.processes.add({RunId{0}, pid_, 0, command_});
  ThreadId& known = threads_[{pid_, tid_}];
  if (!known) known = profile_.threads.add({process, tid_});
  return thread_ = known;
}

void HeaderReader::check_total() {
  if (!has_totals_ && (has_name_suffixes() || (is_cachegrind() && !run().settings.empty()))) {
    lines_.fail("truncated: the totals that end the file are missing");
  }
  // Without caches, its header has nothing that tells it from a short file of Callgrind's.
  if (!has_totals_ && is_cachegrind())
    run().notes.emplace_back("the file has no summary at its end, so it may be truncated");
  if (!summary_ && run().tool_version.starts_with("xdebug")) {
    run().notes.emplace_back("the file has no summary: the script had not ended, or was killed");
  }
  const uint64_t total = profile_.totals()[0];
  const uint64_t stated = has_totals_ ? stated_total_ : summary_.value_or(0);
  if (has_totals_ ? total != stated : total < stated - stated / 20) {
    run().notes.push_back(fmt::format("the file states a total of {}, but its costs add up to {}",
                                      with_commas(stated), with_commas(total)));
  }
}

void HeaderReader::finish() {
  if (profile_.events.empty()) lines_.fail("there is no 'events:' line");
  check_total();
  run().collector = is_cachegrind() ? "cachegrind" : "callgrind";

  // gperftools' pprof writes the samples below a call as its count.
  const bool has_hits = event_words_ == std::vector<std::string_view>{"Hits"};
  if (has_hits) calls_are_counted_ = false;
  for (size_t row = 0; row < profile_.arcs.size(); ++row) {
    if (!calls_are_counted_) profile_.arcs.key(row).calls = 0;
    profile_.has_call_counts |= profile_.arcs.key(row).calls > 0;
  }
  // Without the suffixes, the costs of calls in a cycle overlap.
  const bool overlaps = !has_name_suffixes() &&
                        std::ranges::count(CallGraph(profile_).recursive_functions(), true) > 0;
  if (!has_totals_ && !summary_ && run().tool_version.empty() && !overlaps)
    charge_unexplained_costs(profile_);
  const bool looks_sampled =
      !has_name_suffixes() && !profile_.arcs.empty() && !profile_.has_call_counts;
  for (size_t index = 0; index < profile_.events.size(); ++index) {
    Event& event = profile_.events[index];
    if (looks_sampled || has_hits) event.kind = Accuracy::sampled;
    apply_description(event_descriptions_[event_words_[index]], event);
    event.inclusive_is_estimated |= overlaps;
  }
}

}  // namespace tally::callgrind

#include "formats/callgrind/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "analysis/costs.h"
#include "formats/callgrind/code_namer.h"
#include "formats/callgrind/header.h"
#include "formats/callgrind/syntax.h"
#include "formats/stacks/stack_formats.h"
#include "profile/profile_builder.h"
#include "profile/sum_limit.h"

namespace tally::callgrind {
namespace {

class BodyReader {
public:
  BodyReader(std::string_view name, std::string_view bytes)
      : name_(name),
        lines_(name, bytes),
        header_(profile_, lines_, bytes.find("calls=") != bytes.npos),
        builder_(profile_),
        code_(builder_, header_) {}

  Profile read() {
    while (const auto line = lines_.next()) read_line(trim(*line));
    if (pending_call_) lines_.fail("truncated: a call has no cost line");
    find_callees();
    add_root_arcs();
    SumLimit().add(name_, profile_);
    header_.finish();
    if (has_negative_costs_) {
      profile_.runs.begin()->notes.emplace_back("negative costs, as for freed memory, count as 0");
    }
    return std::move(profile_);
  }

private:
  struct Work {
    LocationId first;
    bool is_called = false;
    std::vector<uint64_t> inclusive;  // less what `clone` was called for
  };
  // What the file holds under one name, of which a function has several if they have suffixes.
  struct Context {
    FunctionId function;  // none unless it has cost lines
    std::map<ThreadId, Work> threads;
  };
  using Contexts = std::map<Named, Context>;
  struct Call {
    Contexts::iterator callee;
    Place entry;
    uint64_t count = 0;
    Context* caller = nullptr;
  };
  // The names of the next call's or jump's target. An empty one is unknown.
  struct Target {
    std::optional<std::string_view> object, file, name;
  };
  struct Jump {
    LocationId target;
    uint64_t taken = 0;
    std::optional<uint64_t> executed;
  };

  void read_line(std::string_view line) {
    if (line == uncounted_call) next_call_counts_ = false;
    if (line.starts_with(short_name_comment)) {
      code_.set_short_name(last_name_, line.substr(short_name_comment.size()));
    }
    // Xdebug puts a rule between the runs that it appends to a file.
    if (line.empty() || line[0] == '#' || line.starts_with("====")) return;
    if (line.find('\r') != line.npos) lines_.fail("lines must end in LF or CRLF");
    if (std::isalpha(static_cast<unsigned char>(line[0])) == 0) return read_costs(line);
    const size_t mark = line.find_first_of("=:");
    if (mark == line.npos) lines_.fail("this is not a line of Callgrind's format");
    const std::string_view key = line.substr(0, mark);
    const std::string_view value = trim(line.substr(mark + 1));
    if (line[mark] == ':') return header_.read(key, value);
    if (pending_call_ && key == "calls") lines_.fail("the call before this one has no cost line");
    if (key == "calls") return read_call(value);
    if (key == "jump" || key == "jcnd") return read_jump(value, key == "jcnd");
    read_name(key, value);
  }

  // Old versions of Callgrind give an unknown object or file a number and no name.
  void read_name(std::string_view key, std::string_view value) {
    const auto object = [&] { return objects_.expand(value).value_or(""); };
    const auto file = [&] { return files_.expand(value).value_or(""); };
    const auto function = [&] {
      const auto name = functions_.expand(value);
      if (!name) lines_.fail(fmt::format("the name {} was never defined", value));
      return last_name_ = *name;
    };
    if (key == "ob") {
      current_.object = object();
      context_ = nullptr;
    } else if (key == "fl") {
      file_ = current_.file = file();
      context_ = nullptr;
    } else if (key == "fi" || key == "fe") {
      file_ = file();
      file_is_unused_ = true;
    } else if (key == "fn") {
      // Python's lsprof gives a function's own file as "fi=".
      if (std::exchange(file_is_unused_, false)) current_.file = file_;
      current_.name = function();
      file_ = current_.file;
      context_ = nullptr;
    } else if (key == "cob") {
      target_.object = object();
    } else if (key == "cfi" || key == "cfl" || key == "jfi") {
      target_.file = file();
    } else if (key == "cfn" || key == "jfn") {
      target_.name = function();
    } else if (key == "frfn") {
      function();
    } else if (key != "rec") {
      lines_.fail(fmt::format("'{}=' is not part of Callgrind's format", key));
    }
  }

  uint64_t take_number(std::string_view word, uint64_t previous = 0) const {
    const std::optional<uint64_t> number = word == "." ? 0 : parse_relative(word, previous);
    if (number) return *number;
    if (word.empty()) lines_.fail("a number is missing");
    const bool is_digits = word.find_first_not_of("0123456789") == word.npos;
    lines_.fail(fmt::format("'{}' is {}", word, is_digits ? "too large" : "not a number"));
  }

  // Only positions may be relative, but some files write costs so too. In any other, "-8" is a
  // negative cost.
  uint64_t take_cost(std::string_view word, size_t event) {
    if (word.empty()) return 0;
    has_relative_costs_ |= word[0] == '*' || word[0] == '+';
    const uint64_t cost = take_number(word, values_[event]);
    if (word[0] != '-' || has_relative_costs_ || word == "-0") return cost;
    if (event == 0) lines_.fail("the cost is negative; compare profiles with 'tally diff'");
    has_negative_costs_ = true;
    return 0;
  }

  Place take_place(std::string_view& text, bool may_be_short = false) const {
    Place place;
    for (const HeaderReader::Column column : header_.columns()) {
      const auto field = column == HeaderReader::Column::address ? &Place::address
                         : column == HeaderReader::Column::line  ? &Place::line
                                                                 : &Place::other;
      const std::string_view word = take_word(text);
      if (!word.empty() || !may_be_short) place.*field = take_number(word, place_.*field);
    }
    return place;
  }

  // What the last names left open is as it is here. They hold for one call or jump.
  Named take_target() {
    const Target target = std::exchange(target_, {});
    return {target.object.value_or(current_.object), target.file.value_or(file_),
            target.name.value_or(current_.name)};
  }

  void read_call(std::string_view text) {
    const uint64_t stated = take_number(take_word(text));
    const uint64_t count = std::exchange(next_call_counts_, true) ? stated : 0;
    // Several calls of one function may share their names.
    const bool repeats = !target_.name && !calls_.empty();
    const Named named = take_target();
    const auto callee = repeats ? calls_.back().callee : contexts_.try_emplace(named).first;
    pending_call_ = {callee, take_place(text, true), count};
  }

  // Callgrind writes "jcnd=TAKEN/EXECUTED"; its manual says "jcnd=EXECUTED TAKEN".
  void read_jump(std::string_view text, bool is_conditional) {
    const std::vector<std::string_view> counts = split(take_word(text), '/');
    Jump jump{{}, take_number(counts[0])};
    if (is_conditional && counts.size() > 1) jump.executed = take_number(counts[1]);
    if (is_conditional && counts.size() == 1) {
      jump.executed = std::exchange(jump.taken, take_number(take_word(text)));
    }
    const bool stays = !target_.name;
    const Named target = take_target();
    jump.target =
        code_.location_for(stays ? current_context().function : code_.function_for(target),
                           target.file, take_place(text));
    pending_jump_ = jump;
  }

  void read_costs(std::string_view text) {
    if (profile_.events.empty()) lines_.fail("a cost line comes before the 'events:' line");
    place_ = take_place(text);
    values_.resize(profile_.events.size());
    file_is_unused_ = false;
    for (size_t event = 0; event < values_.size(); ++event) {
      values_[event] = take_cost(take_word(text), event);
    }
    if (!take_word(text).empty()) lines_.fail("there are more costs than events");

    Context* context = current_.name == root_name ? nullptr : &current_context();
    const LocationId here =
        context == nullptr ? LocationId{} : code_.location_for(context->function, file_, place_);
    if (const auto jump = std::exchange(pending_jump_, {}); jump && here) add_jump(here, *jump);
    Work* const work = here ? &context->threads[header_.thread()] : nullptr;
    if (here && !work->first) work->first = here;
    if (std::optional<Call> call = std::exchange(pending_call_, {})) {
      call->caller = context;
      calls_.push_back(*call);
      profile_.arcs.add({here, {}, header_.thread(), call->count}, values_);
    } else if (here && any_cost(values_)) {
      add_inclusive(*work, values_);
      profile_.self_costs.add({here, header_.thread()}, values_);
    }
  }

  void add_inclusive(Work& work, std::span<const uint64_t> values) {
    work.inclusive.resize(values.size());
    for (size_t event = 0; event < values.size(); ++event) {
      add_within_limit(work.inclusive[event], values[event], name_, profile_.events[event].name);
    }
  }

  // Many tools leave out the file or object of a callee, or give another than at its own lines.
  std::map<const Context*, Contexts::iterator> misnamed_callees() {
    // By name, and by name and file.
    using Key = std::pair<std::string_view, std::optional<std::string_view>>;
    std::map<Key, std::vector<Contexts::iterator>> defined;
    for (auto entry = contexts_.begin(); entry != contexts_.end(); ++entry) {
      if (!entry->second.function) continue;
      defined[{entry->first.name, std::nullopt}].push_back(entry);
      defined[{entry->first.name, entry->first.file}].push_back(entry);
    }
    std::map<const Context*, Contexts::iterator> meant;
    for (const auto& [named, context] : contexts_) {
      if (context.function) continue;
      for (const Key& key : {Key(named.name, std::nullopt), Key(named.name, named.file)}) {
        if (defined[key].size() == 1) meant[&context] = defined[key][0];
      }
    }
    return meant;
  }

  // A new thread begins inside `clone`, which is thus both called and a root.
  static bool starts_threads(std::string_view name) {
    return name == "clone" || name == "clone3" || name == "__clone" || name == "__clone3";
  }

  // The calls are the rows of the arcs.
  void find_callees() {
    std::map<const Context*, Contexts::iterator> meant;
    if (!header_.has_name_suffixes()) meant = misnamed_callees();
    for (size_t row = 0; row < calls_.size(); ++row) {
      const Call& call = calls_[row];
      const auto other = meant.find(&call.callee->second);
      auto& [named, callee] = *(other != meant.end() ? other->second : call.callee);
      const FunctionId id = callee.function ? callee.function : code_.function_for(named);
      Function& function = profile_.functions[id];
      if (function.line == 0 && function.file)
        function.line = static_cast<uint32_t>(call.entry.line);
      profile_.arcs.key(row).callee = code_.location_for(id, named.file, call.entry);

      const std::span<uint64_t> values = profile_.arcs.values(row);
      const bool calls_itself = !header_.has_name_suffixes() && call.caller == &callee;
      const ThreadId thread = profile_.arcs.key(row).thread;
      if (starts_threads(named.name) && !code_.is_deeper(named.name)) {
        calls_of_clone_.emplace_back(&callee.threads[thread], row);
      } else {
        callee.threads[thread].is_called |= !calls_itself;
      }
      if (call.caller != nullptr && !calls_itself)
        add_inclusive(call.caller->threads[thread], values);
      if (calls_itself || code_.is_deeper(named.name)) std::ranges::fill(values, 0);
    }
  }

  void add_root_arcs() {
    if (profile_.arcs.empty()) return;
    for (const auto& [work, row] : calls_of_clone_) {
      const std::span<const uint64_t> values = profile_.arcs.values(row);
      for (size_t event = 0; event < work->inclusive.size(); ++event)
        work->inclusive[event] -= std::min(work->inclusive[event], values[event]);
    }
    for (const auto& [named, context] : contexts_) {
      if (code_.is_deeper(named.name)) continue;
      for (const auto& [thread, work] : context.threads) {
        if (!work.is_called && any_cost(work.inclusive))
          profile_.arcs.add({{}, work.first, thread}, work.inclusive);
      }
    }
  }

  // The file does not say where a branch falls through to.
  void add_jump(LocationId from, const Jump& jump) {
    add_within_limit(jumps_, std::max(jump.taken, jump.executed.value_or(0)), name_, "the jumps");
    builder_.add(BranchEdge{from, jump.target, jump.executed ? BranchKind::taken : BranchKind::jump,
                            jump.taken});
    if (!jump.executed) return;
    const uint64_t not_taken = *jump.executed - std::min(*jump.executed, jump.taken);
    builder_.add(BranchEdge{from, from, BranchKind::not_taken, not_taken});
  }

  Context& current_context() {
    if (context_ == nullptr) context_ = &contexts_[current_];
    if (!context_->function) context_->function = code_.function_for(current_);
    return *context_;
  }

  std::string_view name_;
  std::vector<std::pair<Work*, size_t>> calls_of_clone_;  // with their rows
  Profile profile_;
  LineReader lines_;
  HeaderReader header_;
  ProfileBuilder builder_;
  CodeNamer code_;
  NameTable objects_;
  NameTable files_;
  NameTable functions_;
  Contexts contexts_;
  std::vector<Call> calls_;
  uint64_t jumps_ = 0;
  bool has_relative_costs_ = false;
  bool has_negative_costs_ = false;

  Named current_;
  Context* context_ = nullptr;  // of `current_`, once it is needed
  std::string_view file_;       // of the next lines, which in inlined code is not the function's
  bool file_is_unused_ = false;
  Target target_;
  std::string_view last_name_;
  Place place_;
  std::vector<uint64_t> values_;
  bool next_call_counts_ = true;
  std::optional<Call> pending_call_;
  std::optional<Jump> pending_jump_;
};

}  // namespace
}  // namespace tally::callgrind

namespace tally {

bool is_callgrind_file(std::string_view bytes) {
  constexpr std::string_view header_keys[] = {"version",   "creator", "pid",   "cmd",
                                              "part",      "thread",  "desc",  "event",
                                              "positions", "summary", "totals"};
  LineReader lines("", bytes);
  while (const auto raw_line = lines.next()) {
    const std::string_view line = trim(*raw_line);
    if (line == "# callgrind format") return true;
    if (line.starts_with("events:")) return !ends_like_a_count(line);
    const std::string_view key = line.substr(0, line.find(':'));
    const bool is_header = key != line && std::ranges::count(header_keys, key) > 0;
    if (!is_header && !line.empty() && line[0] != '#' && !line.starts_with("====")) break;
  }
  return false;
}

bool resembles_callgrind_file(std::string_view bytes) {
  LineReader lines("", bytes);
  while (const auto line = lines.next()) {
    if (lines.line_number() > 100 || line->find('\0') != line->npos) break;
    if (line->starts_with("fn=") || line->starts_with("fl=")) return true;
  }
  return false;
}

Profile read_callgrind(std::string_view name, std::string_view bytes) {
  return callgrind::BodyReader(name, bytes).read();
}

}  // namespace tally

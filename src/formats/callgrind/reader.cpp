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
#include "profile/profile_builder.h"

namespace tally::callgrind {
namespace {

class BodyReader {
public:
  BodyReader(std::string_view name, std::string_view bytes)
      : lines_(name, bytes),
        header_(profile_, lines_),
        builder_(profile_),
        code_(builder_, header_) {}

  Profile read() {
    while (const auto line = lines_.next()) read_line(trim(*line));
    if (pending_call_) lines_.fail("truncated: a call has no cost line");
    add_root_arcs();
    header_.finish();
    return std::move(profile_);
  }

private:
  struct Call {
    LocationId callee;
    uint64_t count = 0;
    bool is_deeper = false;     // into the "'2" of a function that is already running
    bool calls_itself = false;  // in a file that marks no recursion
  };
  // What the file holds under one name, of which a function has several if they have suffixes.
  struct Context {
    bool is_called = false;
    SelfCost first;
    std::vector<uint64_t> inclusive;
  };
  struct Jump {
    LocationId target;
    uint64_t taken = 0;
    std::optional<uint64_t> executed;
  };

  void read_line(std::string_view line) {
    if (line == uncounted_call) next_call_counts_ = false;
    if (line.empty() || line[0] == '#') return;
    if (std::isalpha(static_cast<unsigned char>(line[0])) == 0) return read_costs(line);
    const size_t mark = line.find_first_of("=:");
    if (mark == line.npos) lines_.fail("this is not a line of Callgrind's format");
    const std::string_view key = line.substr(0, mark);
    const std::string_view value = trim(line.substr(mark + 1));
    if (line[mark] == ':') return header_.read(key, value);
    if (key == "calls") return read_call(value);
    if (key == "jump" || key == "jcnd") return read_jump(value, key == "jcnd");
    read_name(key, value);
  }

  void read_name(std::string_view key, std::string_view value) {
    if (key == "ob") {
      current_.object = objects_.expand(value, lines_);
      function_ = {};
    } else if (key == "fl") {
      file_ = current_.file = files_.expand(value, lines_);
      function_ = {};
    } else if (key == "fi" || key == "fe") {
      file_ = files_.expand(value, lines_);
    } else if (key == "fn") {
      current_.name = functions_.expand(value, lines_);
      file_ = current_.file;
      function_ = {};
    } else if (key == "cob") {
      target_.object = objects_.expand(value, lines_);
    } else if (key == "cfi" || key == "cfl" || key == "jfi") {
      target_.file = files_.expand(value, lines_);
    } else if (key == "cfn" || key == "jfn") {
      target_.name = functions_.expand(value, lines_);
    } else if (key == "frfn") {
      functions_.expand(value, lines_);
    } else if (key != "rec") {
      lines_.fail(fmt::format("'{}=' is not part of Callgrind's format", key));
    }
  }

  uint64_t take_number(std::string_view word, uint64_t previous = 0) const {
    const std::optional<uint64_t> number = word == "." ? 0 : parse_relative(word, previous);
    if (!number)
      lines_.fail(word.empty() ? "a number is missing" : fmt::format("'{}' is not a number", word));
    return *number;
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
    const Named target = std::exchange(target_, {});
    return {target.object.empty() ? current_.object : target.object,
            target.file.empty() ? file_ : target.file,
            target.name.empty() ? current_.name : target.name};
  }

  void read_call(std::string_view text) {
    const uint64_t stated = take_number(take_word(text));
    const uint64_t count = std::exchange(next_call_counts_, true) ? stated : 0;
    if (target_.name.empty()) target_.name = last_callee_;
    const Named callee = take_target();
    last_callee_ = callee.name;
    const FunctionId function = code_.function_for(callee);
    const Place entry = take_place(text, true);
    Function& row = profile_.functions[function];
    if (row.line == 0 && row.file) row.line = static_cast<uint32_t>(entry.line);
    const bool calls_itself = !header_.has_name_suffixes() && function == current_function();
    pending_call_ = {code_.location_for(function, callee.file, entry), count,
                     code_.is_deeper(callee.name), calls_itself};
    if (!calls_itself) contexts_[callee].is_called = true;
  }

  // Callgrind writes "jcnd=TAKEN/EXECUTED"; its manual says "jcnd=EXECUTED TAKEN".
  void read_jump(std::string_view text, bool is_conditional) {
    const std::vector<std::string_view> counts = split(take_word(text), '/');
    Jump jump{{}, take_number(counts[0])};
    if (is_conditional && counts.size() > 1) jump.executed = take_number(counts[1]);
    if (is_conditional && counts.size() == 1) {
      jump.executed = std::exchange(jump.taken, take_number(take_word(text)));
    }
    const bool stays = target_.name.empty();
    const Named target = take_target();
    jump.target = code_.location_for(stays ? current_function() : code_.function_for(target),
                                     target.file, take_place(text));
    pending_jump_ = jump;
  }

  void read_costs(std::string_view text) {
    if (profile_.events.empty()) lines_.fail("a cost line comes before the 'events:' line");
    place_ = take_place(text);
    values_.resize(profile_.events.size());
    for (uint64_t& value : values_) {
      const std::string_view word = take_word(text);
      value = word.empty() ? 0 : take_number(word, value);
    }
    if (!take_word(text).empty()) lines_.fail("there are more costs than events");

    const bool is_root = current_.name == root_name;
    const LocationId here =
        is_root ? LocationId{} : code_.location_for(current_function(), file_, place_);
    if (const auto jump = std::exchange(pending_jump_, {}); jump && here) add_jump(here, *jump);
    const std::optional<Call> call = std::exchange(pending_call_, {});
    if (here && !(call && call->calls_itself)) add_to_context(here);
    if (call) {
      const bool is_outermost = !call->is_deeper && !call->calls_itself;
      profile_.arcs.add({here, call->callee, header_.thread(), call->count},
                        is_outermost ? values_ : std::vector<uint64_t>(values_.size()));
    } else if (here && any_cost(values_)) {
      profile_.self_costs.add({here, header_.thread()}, values_);
    }
  }

  void add_to_context(LocationId here) {
    if (context_->inclusive.empty())
      *context_ = {
          context_->is_called, {here, header_.thread()}, std::vector<uint64_t>(values_.size())};
    std::ranges::transform(context_->inclusive, values_, context_->inclusive.begin(), std::plus());
  }

  void add_root_arcs() {
    if (profile_.arcs.empty()) return;
    for (const auto& [named, context] : contexts_) {
      if (context.is_called || code_.is_deeper(named.name) || !any_cost(context.inclusive))
        continue;
      profile_.arcs.add({{}, context.first.location, context.first.thread}, context.inclusive);
    }
  }

  // The file does not say where a branch falls through to.
  void add_jump(LocationId from, const Jump& jump) {
    builder_.add(BranchEdge{from, jump.target, jump.executed ? BranchKind::taken : BranchKind::jump,
                            jump.taken});
    if (!jump.executed) return;
    const uint64_t not_taken = *jump.executed - std::min(*jump.executed, jump.taken);
    builder_.add(BranchEdge{from, from, BranchKind::not_taken, not_taken});
  }

  FunctionId current_function() {
    if (function_) return function_;
    context_ = &contexts_[current_];
    return function_ = code_.function_for(current_);
  }

  Profile profile_;
  LineReader lines_;
  HeaderReader header_;
  ProfileBuilder builder_;
  CodeNamer code_;
  NameTable objects_;
  NameTable files_;
  NameTable functions_;
  std::map<Named, Context> contexts_;

  Named current_;
  FunctionId function_;         // of `current_`, once it is needed
  Context* context_ = nullptr;  // likewise
  std::string_view file_;       // of the next lines, which in inlined code is not the function's
  Named target_;
  std::string_view last_callee_;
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
  constexpr std::string_view header_keys[] = {"version", "creator", "pid",   "cmd",      "part",
                                              "thread",  "desc",    "event", "positions"};
  LineReader lines("", bytes);
  while (const auto raw_line = lines.next()) {
    const std::string_view line = trim(*raw_line);
    if (line == "# callgrind format" || line.starts_with("events:")) return true;
    const std::string_view key = line.substr(0, line.find(':'));
    const bool is_header = key != line && std::ranges::count(header_keys, key) > 0;
    if (!is_header && !line.empty() && line[0] != '#') break;
  }
  return false;
}

Profile read_callgrind(std::string_view name, std::string_view bytes) {
  return callgrind::BodyReader(name, bytes).read();
}

}  // namespace tally

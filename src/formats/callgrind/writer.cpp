#include "formats/callgrind/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "base/installation.h"
#include "formats/callgrind/contexts.h"
#include "formats/callgrind/cost_text.h"
#include "formats/callgrind/syntax.h"

namespace tally::callgrind {
namespace {

class NameCompressor {
public:
  std::string compress(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, numbers_.size() + 1);
    return is_new ? fmt::format("({}) {}", entry->second, name)
                  : fmt::format("({})", entry->second);
  }

private:
  std::unordered_map<std::string, size_t> numbers_;
};

class PartWriter {
public:
  PartWriter(const Profile& profile, const CallgrindOptions& options)
      : profile_(profile),
        options_(options),
        events_(events_to_write(profile, options)),
        arcs_(call_arcs(profile)),
        names_(profile.functions.size()),
        sums_(profile.events.size()) {
    has_addresses_ =
        options.dump_instr && std::ranges::any_of(profile.locations, &Location::address);
    has_lines_ = options.dump_line || !has_addresses_;
  }

  void write(const ByteSink& out) {
    write_header();
    const std::vector<Entry> entries = sorted_entries();
    for (auto first = entries.begin(); first != entries.end();) {
      const auto last = std::find_if(
          first, entries.end(), [&](const Entry& entry) { return entry.place != first->place; });
      write_place({first, last});
      out(text_);
      text_.clear();
      first = last;
    }
    write_uncalled();
    append_costs(text_ += "\ntotals:", profile_.totals(), events_);
    out(text_);
  }

private:
  struct Place {
    FunctionId function;
    uint64_t address = 0;
    FileId file;
    uint32_t line = 0;
    auto operator<=>(const Place&) const = default;
  };
  enum class Kind : uint8_t { self, branch, call };
  struct Entry {
    Place place;
    Kind kind;
    uint32_t row;
    auto operator<=>(const Entry&) const = default;
  };

  void write_header() {
    if (!options_.continues_file) {
      text_ = fmt::format("# callgrind format\nversion: 1\ncreator: tally-{}\n", version());
      const uint32_t pid = profile_.processes.empty() ? 0 : profile_.processes.begin()->pid;
      if (options_.pid.value_or(pid) != 0)
        text_ += fmt::format("pid: {}\n", options_.pid.value_or(pid));
      text_ += fmt::format("cmd:  {}\n", command_text(profile_, options_));
    }
    text_ += fmt::format("{}part: {}\n", options_.continues_file ? "\n" : "", options_.part);
    if (options_.thread) text_ += fmt::format("thread: {}\n", *options_.thread);
    text_ += "\n" + description_lines(profile_, options_);
    if (!profile_.has_call_counts && !arcs_.empty())
      text_ += fmt::format("desc: {}\n", uncounted_calls);
    text_ += fmt::format("\npositions:{}{}\n", has_addresses_ ? " instr" : "",
                         has_lines_ ? " line" : "");
    for (const size_t index : events_) {
      const Event& event = profile_.events[index];
      if (event == event_from_name(event_word(event))) continue;
      text_ += fmt::format("event: {} : {}\n", event_word(event), describe_event(event));
    }
    append_costs(text_ += events_line(profile_, events_) + "summary:", profile_.totals(), events_);
  }

  Place place_of(LocationId location) const {
    const FunctionId function = function_at(profile_, location);
    const Position position = options_.dump_line ? position_at(profile_, location) : Position{};
    return {function, has_addresses_ ? profile_.locations[location].address : 0,
            position.file ? position.file : profile_.functions[function].file, position.line};
  }

  std::vector<Entry> sorted_entries() const {
    std::vector<Entry> entries;
    for (uint32_t row = 0; row < profile_.self_costs.size(); ++row) {
      entries.push_back({place_of(profile_.self_costs.key(row).location), Kind::self, row});
    }
    for (uint32_t row = 0; row < profile_.branches.size() && options_.collect_jumps; ++row) {
      entries.push_back({place_of(profile_.branches[row].from), Kind::branch, row});
    }
    for (uint32_t row = 0; row < arcs_.size(); ++row) {
      if (const LocationId site = arcs_.key(row).site)
        entries.push_back({place_of(site), Kind::call, row});
    }
    std::ranges::sort(entries);
    return entries;
  }

  void write_name(std::string_view key, NameCompressor& table, const std::string& name) {
    text_.append(key).append("=").append(options_.compress_strings ? table.compress(name) : name) +=
        '\n';
  }
  void write_file(std::string_view key, FileId file) {
    write_name(key, files_, path_text(path_of(profile_, file)));
  }
  void write_module(std::string_view key, ModuleId module) {
    write_name(key, modules_, path_text(path_of(profile_, module)));
  }
  void write_function(std::string_view key, FunctionId id) {
    const Function& function = profile_.functions[id];
    std::string& name = names_[id.index];
    const bool is_new = name.empty();
    const bool is_context = options_.separate_callers > 0;  // and so has its name in the file
    if (is_new) name = is_context ? function.name : full_name(function);
    write_name(key, functions_, name);
    if (is_new && !is_context) text_ += short_name_line(profile_, function);
  }

  void move_to(const Place& place) {
    if (place.function != last_.function) {
      const Function& function = profile_.functions[place.function];
      if (last_.function && last_.file != profile_.functions[last_.function].file) {
        write_file("fe", profile_.functions[last_.function].file);
      }
      text_ += '\n';
      write_module("ob", function.module);
      write_file("fl", function.file);
      write_function("fn", place.function);
      last_ = {place.function, 0, function.file, 0};
      is_relative_ = false;
    }
    if (place.file == last_.file) return;
    write_file(place.file == profile_.functions[place.function].file ? "fe" : "fi", place.file);
    last_.file = place.file;
  }

  void write_number(uint64_t value, uint64_t previous, bool is_address) {
    constexpr uint64_t farthest = 99;
    if (is_relative_ && value == previous) {
      text_ += '*';
    } else if (is_relative_ && std::max(value, previous) - std::min(value, previous) <= farthest) {
      text_ += value > previous ? '+' : '-';
      text_ += std::to_string(std::max(value, previous) - std::min(value, previous));
    } else {
      text_ += is_address ? fmt::format("{:#x}", value) : std::to_string(value);
    }
  }

  void write_position(const Place& place) {
    if (has_addresses_) write_number(place.address, last_.address, true);
    if (has_addresses_ && has_lines_) text_ += ' ';
    if (has_lines_) write_number(place.line, last_.line, false);
  }

  // Leaves out the zeros at the end.
  void write_cost_line(const Place& place, std::span<const uint64_t> values) {
    write_position(place);
    last_ = place;
    is_relative_ = options_.compress_positions;
    size_t count = values.empty() ? 0 : events_.size();
    while (count > 1 && values[events_[count - 1]] == 0) --count;
    if (count == 0) text_ += ' ';
    append_costs(text_, values, {events_.data(), count});
  }

  void write_place(std::span<const Entry> entries) {
    const Place& place = entries[0].place;
    move_to(place);
    std::ranges::fill(sums_, 0);
    for (const Entry& entry : entries) {
      if (entry.kind != Kind::self) break;
      std::ranges::transform(sums_, profile_.self_costs.values(entry.row), sums_.begin(),
                             std::plus());
    }
    if (any_cost(sums_)) write_cost_line(place, sums_);
    for (const Entry& entry : entries) {
      if (entry.kind == Kind::branch) write_jump(profile_.branches[entry.row], entries);
      if (entry.kind == Kind::call) write_call(place, entry.row);
    }
  }

  void write_jump(const BranchEdge& edge, std::span<const Entry> neighbours) {
    if (edge.kind == BranchKind::not_taken || (edge.kind == BranchKind::jump && edge.count == 0))
      return;
    uint64_t executed = edge.count;
    for (const Entry& entry : neighbours) {
      if (entry.kind != Kind::branch) continue;
      const BranchEdge& other = profile_.branches[entry.row];
      if (other.from == edge.from && other.kind == BranchKind::not_taken) executed += other.count;
    }
    if (executed == 0) return;
    const Place target = place_of(edge.to);
    if (target.file != last_.file) write_file("jfi", target.file);
    if (target.function != last_.function) write_function("jfn", target.function);
    text_ += edge.kind == BranchKind::jump ? fmt::format("jump={} ", edge.count)
                                           : fmt::format("jcnd={}/{} ", edge.count, executed);
    write_position(target);
    text_ += '\n';
    write_cost_line(neighbours[0].place, {});
  }

  void write_call(const Place& place, size_t row) {
    Place entry = place_of(arcs_.key(row).callee);
    const Function& callee = profile_.functions[entry.function];
    if (callee.address != 0 && has_addresses_) entry.address = callee.address;
    if (callee.line != 0 && options_.dump_line) entry.line = callee.line;
    if (!place.function || callee.module != profile_.functions[place.function].module) {
      write_module("cob", callee.module);
    }
    if (!place.function || callee.file != place.file) write_file("cfi", callee.file);
    write_function("cfn", entry.function);
    if (profile_.has_call_counts && arcs_.key(row).calls == 0) text_.append(uncounted_call) += '\n';
    text_ += fmt::format("calls={} ", std::max<uint64_t>(arcs_.key(row).calls, 1));
    write_position(entry);
    text_ += '\n';
    write_cost_line(place, arcs_.values(row));
  }

  // Readers take a function with no callers for a root, so only the others need such an arc.
  void write_uncalled() {
    std::vector<bool> has_caller(profile_.functions.size());
    for (const Arc& arc : arcs_.keys()) {
      if (arc.site) has_caller[function_at(profile_, arc.callee).index] = true;
    }
    bool has_begun = false;
    for (size_t row = 0; row < arcs_.size(); ++row) {
      const Arc& arc = arcs_.key(row);
      if (arc.site || (arc.calls == 0 && !has_caller[function_at(profile_, arc.callee).index]))
        continue;
      if (!std::exchange(has_begun, true)) {
        text_ += '\n';
        write_module("ob", {});
        write_file("fl", {});
        write_name("fn", functions_, std::string(root_name));
        is_relative_ = false;
      }
      write_call({}, row);
    }
  }

  const Profile& profile_;
  const CallgrindOptions& options_;
  const std::vector<size_t> events_;
  const CostTable<Arc> arcs_;
  bool has_addresses_;
  bool has_lines_;
  std::vector<std::string> names_;  // of the functions written so far
  std::vector<uint64_t> sums_;
  NameCompressor modules_;
  NameCompressor files_;
  NameCompressor functions_;
  Place last_;
  bool is_relative_ = false;
  std::string text_;
};

}  // namespace
}  // namespace tally::callgrind

namespace tally {

void write_callgrind(const Profile& profile, const CallgrindOptions& options, const ByteSink& out) {
  if (options.separate_callers == 0) return callgrind::PartWriter(profile, options).write(out);
  const Profile separated = callgrind::separate_callers(profile, options.separate_callers);
  callgrind::PartWriter(separated, options).write(out);
}

}  // namespace tally

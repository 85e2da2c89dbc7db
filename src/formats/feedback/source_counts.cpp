#include "formats/feedback/source_counts.h"

#include <algorithm>

#include "base/error.h"
#include "formats/feedback/line_rows.h"

namespace tally {
namespace {

constexpr size_t deepest_inlining = 4096;

// "f.constprop.0" and "f.part.1" are compiled from the source of "f".
std::string source_symbol(const Function& function) {
  return function.symbol.substr(0, function.symbol.find_first_of(".@", 1));
}

// Builds one instance for each function of the binary.
class CountGatherer {
public:
  CountGatherer(const Profile& profile, const std::vector<Target>& targets,
                DecodeDiscriminator decode)
      : profile_(profile), targets_(targets), decode_(decode) {}

  // Each instruction of a line runs at most as often as the line, so the maximum is its count.
  void add_instructions(size_t event) {
    std::vector<uint64_t> counts(profile_.locations.size());
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      counts[profile_.self_costs.key(row).location.index] += profile_.self_costs.values(row)[event];
    }
    std::vector<OffsetCount*> by_position(profile_.positions.size());
    for (const Location& location : profile_.locations) {
      if (!is_usable(location)) continue;
      OffsetCount*& place = by_position[location.position.index];
      if (place == nullptr) place = &place_of(location);
      const uint64_t copies = decode_(profile_.positions[location.position].discriminator).copies;
      place->count =
          std::max(place->count, counts[profile_.locations.id_of(location).index] * copies);
    }
  }

  void add_calls() {
    for (const Arc& arc : profile_.arcs.keys()) {
      const FunctionId callee = profile_.locations[arc.callee].function;
      if (!callee || arc.calls == 0) continue;
      const Function& function = profile_.functions[callee];
      // The head of a split function was entered before its part, and is what the source calls.
      if (function.symbol.empty() || function.symbol.find(".part.") != std::string::npos) continue;
      if (const auto found = instances_.find(callee); found != instances_.end()) {
        found->second.entries += arc.calls;
      }
      if (arc.site && is_usable(profile_.locations[arc.site])) {
        place_of(profile_.locations[arc.site]).callees[source_symbol(function)] += arc.calls;
      }
    }
  }

  SourceCounts by_symbol() const {
    SourceCounts counts;
    for (const auto& [function, instance] : instances_) {
      counts[source_symbol(profile_.functions[function])].add(instance);
    }
    return counts;
  }

private:
  bool is_usable(const Location& location) const {
    if (!location.function || !is_in_targets(targets_, location.module)) return false;
    size_t depth = 0;
    for (PositionId id = location.position; id; id = profile_.positions[id].inlined_at) {
      const Function& function = profile_.functions[profile_.positions[id].function];
      if (function.symbol.empty() || ++depth > deepest_inlining) return false;
    }
    return location.position && profile_.positions[location.position].line != 0;
  }

  SourceOffset offset_of(const Position& position) const {
    return {(position.line - profile_.functions[position.function].line) & 0xffff,
            decode_(position.discriminator).base};
  }

  Instance& instance_of(const Position& position) {
    if (!position.inlined_at) return instances_[position.function];
    const Position& call = profile_.positions[position.inlined_at];
    return instance_of(call)
        .inlined[{offset_of(call), source_symbol(profile_.functions[position.function])}];
  }

  OffsetCount& place_of(const Location& location) {
    const Position& position = profile_.positions[location.position];
    return instance_of(position).body[offset_of(position)];
  }

  const Profile& profile_;
  const std::vector<Target>& targets_;
  DecodeDiscriminator decode_;
  std::map<FunctionId, Instance> instances_;
};

// The count of its first line.
uint64_t entries_of_copy(const Instance& copy) {
  std::map<SourceOffset, uint64_t> first;
  if (!copy.body.empty()) first[copy.body.begin()->first] = copy.body.begin()->second.count;
  for (const auto& [call, inner] : copy.inlined) {
    if (!first.empty() && first.begin()->first < call.first) break;
    first[call.first] = std::max(first[call.first], entries_of_copy(inner));
  }
  return first.empty() ? 0 : first.begin()->second;
}

void add_outlined(SourceCounts& flat, const std::string& symbol, const Instance& instance,
                  uint64_t entries) {
  Instance own{entries, instance.body};
  for (const auto& [call, copy] : instance.inlined) {
    const uint64_t calls = entries_of_copy(copy);
    OffsetCount& place = own.body[call.first];
    place.count = std::max(place.count, calls);
    if (calls != 0) place.callees[call.second] += calls;
    add_outlined(flat, call.second, copy, calls);
  }
  flat[symbol].add(own);
}

}  // namespace

uint64_t Instance::total() const {
  uint64_t sum = 0;
  for (const auto& [offset, place] : body) sum += place.count;
  for (const auto& [call, instance] : inlined) sum += instance.total();
  return sum;
}

void Instance::add(const Instance& other) {
  entries += other.entries;
  for (const auto& [offset, place] : other.body) {
    body[offset].count += place.count;
    for (const auto& [callee, calls] : place.callees) body[offset].callees[callee] += calls;
  }
  for (const auto& [call, instance] : other.inlined) inlined[call].add(instance);
}

SourceCounts source_counts(const Profile& profile, const std::vector<Target>& targets,
                           DecodeDiscriminator decode) {
  const std::optional<size_t> event = profile.find_event("instructions");
  if (!event || profile.events[*event].kind != Accuracy::exact) {
    fail("this format needs exact instruction counts: record them with 'tally count'");
  }
  CountGatherer gatherer(profile, targets, decode);
  gatherer.add_instructions(*event);
  gatherer.add_calls();
  SourceCounts counts = gatherer.by_symbol();
  if (counts.empty()) {
    fail("{}: the profile has no source lines for it: build it with -g and record again",
         profile.modules[targets.front().module].path);
  }
  return counts;
}

void add_unexecuted_lines(SourceCounts& counts, const std::vector<Target>& targets,
                          DecodeDiscriminator decode) {
  const std::vector<Target> only_module = {{ModuleId{0}}};
  for (const Target& target : targets) {
    if (!target.binary) continue;
    const Profile rows = all_line_rows(*target.binary);
    CountGatherer zeros(rows, only_module, decode);
    zeros.add_instructions(0);
    for (const auto& [symbol, instance] : zeros.by_symbol()) {
      if (const auto ran = counts.find(symbol); ran != counts.end()) ran->second.add(instance);
    }
  }
}

SourceCounts without_inlining(const SourceCounts& counts) {
  SourceCounts flat;
  for (const auto& [symbol, instance] : counts)
    add_outlined(flat, symbol, instance, instance.entries);
  return flat;
}

}  // namespace tally

// Massif's file is a list of snapshots. A detailed one has a tree that goes from the allocating
// functions out to their callers.

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "formats/escapes.h"
#include "formats/heap/heap_formats.h"
#include "formats/stacks/stack_importer.h"
#include "profile/markers.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

class MassifReader {
public:
  MassifReader(std::string_view name, std::string_view bytes)
      : lines_(name, bytes), importer_(name, "massif") {}

  Profile read() {
    Profile& profile = importer_.profile();
    profile.events = {{heap_event::peak_bytes, "bytes"}};
    read_header();
    while (const auto line = next_line()) read_snapshot(*line);
    if (snapshots_.empty()) lines_.fail("truncated: there is no snapshot");
    // Massif marks no peak if the heap never shrinks.
    const auto peak = std::ranges::max_element(snapshots_, {}, [](const Snapshot& one) {
      return std::tuple(one.bytes, one.is_peak, one.is_detailed);
    });
    for (const auto& [row, bytes] : peak->rows) {
      profile.stack_costs.values(row)[0] += bytes;
      const StackId stack = profile.stack_costs.key(row).stack;
      importer_.builder().add(SelfCost{profile.stacks[stack].location, thread_}, std::array{bytes});
    }
    for (auto one = snapshots_.begin(); one != snapshots_.end(); ++one) {
      const uint64_t until = one + 1 != snapshots_.end() ? (one + 1)->time : one->time + 1;
      for (const auto& [row, bytes] : one->rows)
        profile.heap_spans.push_back({row, one->time, until, bytes});
    }
    profile.heaps = {
        {ProcessId{0}, clock_, snapshots_.front().time, peak->time, snapshots_.back().time}};
    importer_.note("the peak is Massif's largest snapshot; only its detailed ones have stacks");
    return importer_.finish();
  }

private:
  struct Snapshot {
    uint64_t time = 0;
    uint64_t bytes = 0;
    bool is_peak = false;
    bool is_detailed = false;
    std::vector<std::pair<uint32_t, uint64_t>> rows;  // of the stack costs, with their bytes
  };
  struct OpenNode {
    uint64_t children_left;
    uint64_t bytes_left;
  };

  std::optional<std::string_view> next_line() {
    while (const auto line = lines_.next()) {
      if (!trim(*line).empty() && !line->starts_with('#')) return trim(*line);
    }
    return std::nullopt;
  }

  std::string_view value_in(std::optional<std::string_view> line, std::string_view key) const {
    if (!line) lines_.fail(fmt::format("truncated: expected '{}'", key));
    if (!line->starts_with(key)) lines_.fail(fmt::format("expected '{}'", key));
    return trim(line->substr(key.size()));
  }
  uint64_t number_in(std::string_view text, uint64_t most = INT64_MAX) const {
    const std::optional<uint64_t> number = parse_unsigned(text);
    if (!number || *number > most) lines_.fail(fmt::format("'{}' is not a number in range", text));
    return *number;
  }

  void read_header() {
    std::optional<std::string_view> line = next_line();
    while (line && line->starts_with("desc:")) line = next_line();
    std::vector<std::string> command;
    std::string_view words = value_in(line, "cmd:");
    for (std::string_view word; !(word = take_word(words)).empty();)
      command.push_back(unescaped(word));
    const std::string_view unit = value_in(next_line(), "time_unit:");
    if (unit != "i" && unit != "B" && unit != "ms") lines_.fail("the time unit must be i, ms or B");
    clock_ = unit == "i"   ? HeapClock::instructions
             : unit == "B" ? HeapClock::bytes
                           : HeapClock::nanoseconds;
    thread_ = importer_.thread(0, 0, "");
    importer_.profile().runs.begin()->command = importer_.profile().processes.begin()->command =
        command;
  }

  void read_snapshot(std::string_view first_line) {
    const uint64_t scale = clock_ == HeapClock::nanoseconds ? 1'000'000 : 1;
    value_in(first_line, "snapshot=");
    Snapshot snapshot{number_in(value_in(next_line(), "time="), INT64_MAX / scale) * scale};
    if (!snapshots_.empty() && snapshot.time < snapshots_.back().time)
      lines_.fail("time goes back");
    snapshot.bytes = number_in(value_in(next_line(), "mem_heap_B="));
    value_in(next_line(), "mem_heap_extra_B=");
    value_in(next_line(), "mem_stacks_B=");
    const std::string_view tree = value_in(next_line(), "heap_tree=");
    snapshot.is_peak = tree == "peak";
    snapshot.is_detailed = snapshot.is_peak || tree == "detailed";
    if (snapshot.is_detailed) {
      read_tree(snapshot);
    } else if (tree == "empty") {
      add(snapshot, {marker_location(importer_.builder(), "[no detail]")}, snapshot.bytes);
    } else {
      lines_.fail("the tree must be empty, detailed or peak");
    }
    snapshots_.push_back(std::move(snapshot));
  }

  void add(Snapshot& snapshot, const std::vector<LocationId>& frames, uint64_t bytes) {
    if (bytes == 0) return;
    snapshot.rows.emplace_back(importer_.add(frames, std::array<uint64_t, 1>{}, thread_), bytes);
  }

  // "n2: 1000 0x4005BD: f (a.c:12)". What its children leave of a node's bytes ends its stack
  // there.
  void read_tree(Snapshot& snapshot) {
    constexpr size_t deepest = 1000;
    std::vector<OpenNode> open;
    std::vector<LocationId> frames;
    do {
      std::string_view line = value_in(next_line(), "n");
      const std::string_view children = take_word(line);
      if (!children.ends_with(':')) lines_.fail("expected 'nCHILDREN: BYTES'");
      const OpenNode node{number_in(children.substr(0, children.size() - 1)),
                          number_in(take_word(line))};
      if (open.empty() && node.bytes_left != snapshot.bytes)
        lines_.fail("the tree differs from mem_heap_B");
      if (!open.empty()) {
        if (node.bytes_left > open.back().bytes_left)
          lines_.fail("a node has more bytes than its parent");
        if (open.size() > deepest) lines_.fail("the tree is too deep");
        open.back() = {open.back().children_left - 1, open.back().bytes_left - node.bytes_left};
        frames.push_back(location_of(trim(line)));
      }
      for (open.push_back(node); !open.empty() && open.back().children_left == 0; open.pop_back()) {
        add(snapshot, frames, open.back().bytes_left);
        if (!frames.empty()) frames.pop_back();
      }
    } while (!open.empty());
  }

  // "0x4005BD: f (a.c:12)", "0x4005BD: f (in /lib/b.so)" or "in 3 places, all below ...".
  LocationId location_of(std::string_view text) {
    if (!text.starts_with("0x")) return marker_location(importer_.builder(), "[below threshold]");
    const std::string_view address = take_word(text);
    text = trim(text);
    std::string_view place;
    if (const size_t start = text.rfind(" ("); start != text.npos && text.ends_with(')')) {
      place = text.substr(start + 2, text.size() - start - 3);
      text = text.substr(0, start);
    }
    const bool is_module = place.starts_with("in ");
    const size_t colon = is_module ? place.npos : place.rfind(':');
    const std::string name = text == "???" ? std::string(address.substr(0, address.size() - 1))
                                           : shorten(unescaped(text));
    const std::string file = unescaped(colon != place.npos ? place.substr(0, colon) : "");
    const auto line = static_cast<uint32_t>(
        colon != place.npos ? parse_unsigned(place.substr(colon + 1)).value_or(0) : 0);
    const ModuleId module =
        is_module ? importer_.builder().module(unescaped(place.substr(3))) : ModuleId{};
    return importer_.location(module, 0, std::array{StackImporter::Line{name, {}, file, line}});
  }

  LineReader lines_;
  StackImporter importer_;
  ThreadId thread_;
  HeapClock clock_ = HeapClock::instructions;
  std::vector<Snapshot> snapshots_;
};

}  // namespace

bool is_massif_file(std::string_view bytes) {
  LineReader lines("", bytes);
  std::optional<std::string_view> line = lines.next();
  while (line && (line->starts_with("desc:") || line->starts_with('#'))) line = lines.next();
  return line.value_or("").starts_with("cmd:") &&
         lines.next().value_or("").starts_with("time_unit:");
}

Profile read_massif(std::string_view name, std::string_view bytes) {
  return MassifReader(name, bytes).read();
}

}  // namespace tally

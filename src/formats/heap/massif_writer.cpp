#include <algorithm>
#include <map>

#include "analysis/heap_timeline.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/escapes.h"
#include "formats/heap/heap_formats.h"
#include "formats/stacks/stack_export.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

// One detailed snapshot.
class MassifTree {
public:
  MassifTree(const Profile& profile, const MassifOptions& options, const ByteSink& out)
      : profile_(profile), options_(options), out_(out) {}

  void write(const std::vector<uint64_t>& bytes_by_row, uint64_t total) {
    std::vector<Part> parts;
    for (size_t row = 0; row < bytes_by_row.size(); ++row) {
      if (bytes_by_row[row] != 0)
        parts.push_back({profile_.stack_costs.key(row).stack, 0, bytes_by_row[row]});
    }
    least_ = static_cast<double>(total) * options_.threshold / 100;
    write_node("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", parts, 0);
  }

private:
  // Bytes on their way out along a stack, whose next frame is the one at `inlined` in its last.
  struct Part {
    StackId stack;
    size_t inlined;
    uint64_t bytes;
  };
  struct Child {
    std::string label;
    uint64_t bytes = 0;
    std::vector<Part> parts;
  };

  std::string label_of(const Location& location, const Position& frame) const {
    const Function& function = profile_.functions[frame.function];
    const std::string name =
        escaped(function.symbol.empty() ? function.name : demangle(function.symbol));
    if (frame.file) {
      return fmt::format("0x{:X}: {} ({}:{})", location.address, name,
                         escaped(base_name(path_of(profile_, frame.file))), frame.line);
    }
    return fmt::format("0x{:X}: {} (in {})", location.address, name,
                       location.module ? escaped(path_of(profile_, location.module)) : "???");
  }

  // As in Massif, a stack ends at main.
  std::vector<Child> children_of(const std::vector<Part>& parts) const {
    std::map<std::pair<LocationId, size_t>, Child> by_frame;
    for (const Part& part : parts) {
      if (!part.stack) continue;
      const StackNode& node = profile_.stacks[part.stack];
      const Location& location = profile_.locations[node.location];
      const std::vector<Position> frames = frames_at(profile_, location);
      Child& child = by_frame[{node.location, part.inlined}];
      if (child.label.empty()) child.label = label_of(location, frames[part.inlined]);
      child.bytes += part.bytes;
      const bool is_main = profile_.functions[location.function].name == "main";
      child.parts.push_back(part.inlined + 1 < frames.size()
                                ? Part{part.stack, part.inlined + 1, part.bytes}
                                : Part{is_main ? StackId{} : node.caller, 0, part.bytes});
    }
    std::vector<Child> children;
    for (auto& [frame, child] : by_frame) children.push_back(std::move(child));
    std::ranges::stable_sort(children, std::greater(), &Child::bytes);
    return children;
  }

  void write_node(std::string_view label, const std::vector<Part>& parts, size_t depth) const {
    const std::vector<Child> children =
        depth < options_.depth ? children_of(parts) : std::vector<Child>();
    const auto small = std::ranges::find_if(
        children, [&](const Child& child) { return static_cast<double>(child.bytes) < least_; });
    uint64_t bytes = 0;
    for (const Part& part : parts) bytes += part.bytes;
    out_(fmt::format("{:{}}n{}: {} {}\n", "", depth,
                     small - children.begin() + (small != children.end() ? 1 : 0), bytes, label));
    for (auto child = children.begin(); child != small; ++child)
      write_node(child->label, child->parts, depth + 1);
    if (small == children.end()) return;
    uint64_t rest = 0;
    for (auto child = small; child != children.end(); ++child) rest += child->bytes;
    const auto places = children.end() - small;
    out_(fmt::format("{:{}}n0: {} in {} place{} below massif's threshold ({:.2f}%)\n", "",
                     depth + 1, rest, places, places == 1 ? "," : "s, all", options_.threshold));
  }

  const Profile& profile_;
  const MassifOptions& options_;
  const ByteSink& out_;
  double least_ = 0;
};

}  // namespace

void write_massif(const Profile& profile, const ProcessHeap& heap, const MassifOptions& options,
                  const ByteSink& out) {
  constexpr std::string_view units[] = {"ms", "B", "i"};
  std::string command;
  for (const std::string& word : profile.processes[heap.process].command)
    command += " " + escaped(word);
  out(fmt::format("desc: {}\ncmd:{}\ntime_unit: {}\n", escaped(options.description), command,
                  units[static_cast<size_t>(heap.clock)]));
  const HeapTimeline timeline(profile, heap, HeapSites(profile, Ownership(profile, {})), 0);
  const size_t points = timeline.times.size();
  // The peak and the end come on top of the regular ones.
  const size_t stride = (points - 1) / std::max<uint64_t>(options.most_snapshots - 2, 1) + 1;
  const uint64_t scale = heap.clock == HeapClock::nanoseconds ? 1'000'000 : 1;
  for (size_t point = 0, number = 0; point < points; ++point) {
    const bool is_peak = point == timeline.peak;
    const bool is_last = point + 1 == points;
    if (point % stride != 0 && !is_peak && !is_last) continue;
    const bool is_detailed = is_peak || is_last || (number + 1) % options.detailed_frequency == 0;
    out(fmt::format(
        "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=0\n"
        "mem_stacks_B=0\nheap_tree={}\n",
        number++, (timeline.times[point] - heap.start_time) / scale, timeline.total_at(point),
        is_peak       ? "peak"
        : is_detailed ? "detailed"
                      : "empty"));
    if (!is_detailed) continue;
    MassifTree(profile, options, out)
        .write(live_bytes(profile, heap,
                          is_peak ? std::nullopt : std::optional(timeline.times[point])),
               timeline.total_at(point));
  }
}

void export_massif(const Profile& profile, const ExportOptions& /*options*/, const ByteSink& out) {
  const ProcessHeap* heap = largest_heap(profile);
  if (heap == nullptr) fail("this profile has no heap over time: see 'tally heap'");
  write_massif(profile, *heap, {}, out);
}

}  // namespace tally

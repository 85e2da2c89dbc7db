#include "views/heap_view.h"

#include <fmt/core.h>

#include "analysis/lookup.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"

namespace tally {
namespace {

std::string byte_text(uint64_t bytes) { return format_cost(bytes, {.unit = "bytes"}); }

std::string time_text(const ProcessHeap& heap, uint64_t time) {
  if (heap.clock == HeapClock::instructions) return format_brief_count(time) + " instructions";
  return heap.clock == HeapClock::bytes ? byte_text(time) + " allocated and freed"
                                        : format_duration(static_cast<double>(time));
}

class HeapChart {
public:
  HeapChart(const Profile& profile, const ProcessHeap& heap, const ViewOptions& options)
      : profile_(profile),
        heap_(heap),
        terminal_(options.terminal),
        sites_(profile, Ownership(profile, options.ownership)),
        timeline_(profile, heap, sites_, std::size(glyphs) - 1),
        width_(std::min<size_t>(terminal_.width - margin - 1, 68)) {}

  std::string render() const {
    const std::string beside = describe_other_memory(profile_, heap_, sites_);
    return terminal_.paragraph(heap_chart_title(profile_, heap_), Ink::bold) + plot() + legend() +
           (beside.empty() ? "" : terminal_.paragraph(beside, Ink::faint));
  }

private:
  static constexpr std::string_view glyphs[] = {"█", "▓", "▒", "░", "·"};
  static constexpr size_t margin = 10;
  static constexpr size_t height = 6;

  std::string_view glyph_of(size_t series) const {
    return series < timeline_.sites.size() ? glyphs[series] : glyphs[std::size(glyphs) - 1];
  }
  size_t column_of(uint64_t time) const {
    const double part = share_of(time - heap_.start_time, heap_.end_time - heap_.start_time);
    return std::min(static_cast<size_t>(part * static_cast<double>(width_)), width_ - 1);
  }

  // Each column shows its largest point, or else the last one before it.
  std::vector<size_t> points_of_columns() const {
    std::vector<size_t> points;
    for (size_t column = 0, next = 0; column < width_; ++column) {
      size_t largest = next == 0 ? 0 : next - 1;
      for (; next < timeline_.times.size() && column_of(timeline_.times[next]) <= column; ++next) {
        if (timeline_.total_at(next) >= timeline_.total_at(largest)) largest = next;
      }
      points.push_back(largest);
    }
    return points;
  }

  std::string plot() const {
    const std::vector<size_t> points = points_of_columns();
    uint64_t top = 0;
    for (const size_t point : points) top = std::max(top, timeline_.total_at(point));
    std::string text =
        terminal_.paint(Ink::hot,
                        fmt::format("{:>{}}", "▼", margin + 2 + column_of(heap_.peak_time))) +
        "\n";
    for (size_t row = height; row-- > 0;) {
      text += fmt::format("{:>{}} │", row == height - 1 ? byte_text(top) : "", margin - 1);
      const double level = static_cast<double>(top) * (static_cast<double>(row) + 0.5) / height;
      std::string line;
      for (const size_t point : points) {
        size_t series = 0;
        for (double sum = 0; series < timeline_.bytes.size(); ++series) {
          if ((sum += static_cast<double>(timeline_.bytes[series][point])) >= level) break;
        }
        line += series < timeline_.bytes.size() ? glyph_of(series) : " ";
      }
      text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    const std::string end = " " + time_text(heap_, heap_.end_time - heap_.start_time);
    text += fmt::format("{:>{}} └", "0", margin - 1);
    for (size_t column = end.size(); column < width_; ++column) text += "─";
    return text + end + "\n";
  }

  std::string legend() const {
    TextTable table({{"", true}, {""}, {""}, {"", true}});
    const uint64_t peak = timeline_.total_at(timeline_.peak);
    for (size_t series = 0; series < timeline_.bytes.size(); ++series) {
      const uint64_t bytes = timeline_.bytes[series][timeline_.peak];
      const bool is_rest = series == timeline_.sites.size();
      if (is_rest && std::ranges::max(timeline_.bytes[series]) == 0) continue;
      table.add_row(
          {{std::string(glyph_of(series))},
           {byte_text(bytes)},
           share_cell(bytes, peak),
           {is_rest ? "all others" : name_of(profile_, sites_.all[timeline_.sites[series]])}});
    }
    return terminal_.paragraph(fmt::format("The peak (▼) was {}, after {}:", byte_text(peak),
                                           time_text(heap_, heap_.peak_time - heap_.start_time))) +
           table.render(terminal_);
  }

  const Profile& profile_;
  const ProcessHeap& heap_;
  const Terminal& terminal_;
  const HeapSites sites_;
  const HeapTimeline timeline_;
  size_t width_;
};

void write_ranges(JsonWriter& json, std::string_view key,
                  const std::vector<HeapSite::Range>& ranges) {
  json.key(key).begin_array();
  for (const auto& [least, most, blocks] : ranges) {
    json.begin_object().key("least").number(least);
    json.key("most").number(most == INT64_MAX ? std::nullopt : std::optional(most));
    json.key("blocks").number(blocks).end_object();
  }
  json.end_array();
}

void write_site_name(JsonWriter& json, const Profile& profile, const HeapSite& site) {
  json.key("name").string(name_of(profile, site));
  json.key("function").string(profile.functions[site.function].name);
  json.key("file")
      .string_or_null(path_of(profile, site.file))
      .key("line")
      .number_or_null(site.line);
}

void write_timeline(JsonWriter& json, const Profile& profile, const ProcessHeap& heap,
                    const HeapSites& sites) {
  constexpr size_t most_stacked = 8;
  const auto write_numbers = [&](std::string_view key, const std::vector<uint64_t>& numbers) {
    json.key(key).begin_array();
    for (const uint64_t number : numbers) json.number(number);
    json.end_array();
  };
  const HeapTimeline timeline(profile, heap, sites, most_stacked);
  json.begin_object().key("pid").number(profile.processes[heap.process].pid);
  json.key("clock").string(name_of(heap.clock)).key("peak").number(timeline.peak);
  write_numbers("times", timeline.times);
  json.key("sites").begin_array();
  for (size_t series = 0; series < timeline.sites.size(); ++series) {
    write_site_name(json.begin_object(), profile, sites.all[timeline.sites[series]]);
    write_numbers("bytes", timeline.bytes[series]);
    json.end_object();
  }
  json.end_array();
  write_numbers("others", timeline.bytes.back());
  json.end_object();
}

}  // namespace

std::string describe_sizes(const HeapSite& site) {
  if (site.sizes.empty()) return {};
  const auto size_text = [](uint64_t size) { return size == 0 ? "0 B" : byte_text(size); };
  const uint64_t least = site.sizes.front().least;
  const uint64_t most = site.sizes.back().most;
  return least == most ? size_text(least) : size_text(least) + " to " + size_text(most);
}

// By the median block, of which the unfreed ones live longest.
std::string describe_lifetimes(const HeapSite& site) {
  uint64_t blocks = 0;
  for (const HeapSite::Range& range : site.sizes) blocks += range.blocks;
  uint64_t freed = 0;
  for (const HeapSite::Range& range : site.lifetimes) {
    if ((freed += range.blocks) <= blocks / 2) continue;
    const bool is_last = range.most == INT64_MAX;
    return (is_last ? "> " : "< ") +
           format_duration(static_cast<double>(is_last ? range.least : range.most + 1));
  }
  return blocks == 0 ? "" : "to the end";
}

std::string heap_chart_title(const Profile& profile, const ProcessHeap& heap) {
  if (profile.heaps.size() == 1) return "The heap over time";
  const Process& process = profile.processes[heap.process];
  return fmt::format("The largest heap over time: {} (pid {})", command_line(process.command),
                     process.pid);
}

std::string describe_other_memory(const Profile& profile, const ProcessHeap& heap,
                                  const HeapSites& sites) {
  if (heap.peak_resident == 0) return {};
  std::string text = fmt::format("Anonymous mmap outside the allocator peaked at {}",
                                 heap.peak_mapped == 0 ? "0 B" : byte_text(heap.peak_mapped));
  const auto mapper = std::ranges::max_element(sites.all, {}, &HeapSite::mapped_bytes);
  if (mapper != sites.all.end() && mapper->mapped_bytes > heap.peak_mapped / 4)
    text += ", chiefly from " + name_of(profile, *mapper);
  return fmt::format(
      "{}. Resident memory peaked at {}, which includes code, stacks, the allocator's spare memory "
      "and up to {} of tally's, but no untouched pages.",
      text, byte_text(heap.peak_resident), byte_text(heap.recorder_bytes));
}

std::string_view name_of(HeapClock clock) {
  constexpr std::string_view names[] = {"nanoseconds", "bytes", "instructions"};
  return names[static_cast<size_t>(clock)];
}

std::string render_heap_chart(const Profile& profile, const ViewOptions& options) {
  const ProcessHeap* heap = largest_heap(profile);
  return heap != nullptr ? HeapChart(profile, *heap, options).render() : "";
}

std::string render_heap_sites(const Profile& profile, const ViewOptions& options) {
  const HeapSites sites(profile, Ownership(profile, options.ownership));
  std::vector<uint32_t> order = sites.ranked(options.main_event());
  std::erase_if(order, [&](uint32_t site) {
    return !options.shows(sites.all[site].function) || !options.shows(sites.all[site].file);
  });
  std::vector<TextTable::Column> columns;
  for (const size_t event : options.events)
    columns.push_back({event_heading(profile.events[event]), false,
                       columns.empty() ? 0 : 1 + static_cast<int>(columns.size())});
  columns.insert(columns.end(),
                 {{"block\nsizes", false, 1}, {"median\nlifetime", false, 1}, {"site", true}});
  TextTable table(std::move(columns));
  const size_t shown = std::min(order.size(), options.limit_or(15));
  for (const uint32_t number : std::span(order).first(shown)) {
    const HeapSite& site = sites.all[number];
    std::vector<TextTable::Cell> cells;
    for (const size_t event : options.events)
      cells.push_back(cost_cell(site.costs[event], profile.events[event]));
    cells.insert(cells.end(),
                 {{describe_sizes(site)}, {describe_lifetimes(site)}, {name_of(profile, site)}});
    table.add_row(std::move(cells));
  }
  if (shown < order.size())
    table.add_line("… and " + counted(order.size() - shown, "more site"), Ink::faint);
  return order.empty() ? "" : table.render(options.terminal);
}

void write_heap(JsonWriter& json, const Profile& profile, const OwnershipRules& rules,
                size_t event) {
  const HeapSites sites(profile, Ownership(profile, rules));
  json.begin_object().key("processes").begin_array();
  for (const ProcessHeap& heap : profile.heaps) {
    json.begin_object().key("pid").number(profile.processes[heap.process].pid);
    json.key("peak_time").number(heap.peak_time).key("peak_mapped_bytes").number(heap.peak_mapped);
    json.key("peak_resident_bytes").number_or_null(heap.peak_resident);
    json.key("recorder_bytes").number(heap.recorder_bytes).end_object();
  }
  json.end_array().key("timeline");
  const ProcessHeap* heap = largest_heap(profile);
  heap != nullptr ? write_timeline(json, profile, *heap, sites) : void(json.null());
  json.key("sites").begin_array();
  for (const uint32_t number : sites.ranked(event)) {
    const HeapSite& site = sites.all[number];
    write_site_name(json.begin_object(), profile, site);
    json.key("self").begin_object();
    for (size_t column = 0; column < site.costs.size(); ++column)
      json.key(profile.events[column].name).number(site.costs[column]);
    json.end_object();
    write_ranges(json, "sizes", site.sizes);
    write_ranges(json, "lifetimes", site.lifetimes);
    json.key("regrowths").number(site.regrowths).end_object();
  }
  json.end_array().key("mappings").begin_array();
  for (const HeapSite& site : sites.all) {
    if (site.mapped_bytes == 0) continue;
    write_site_name(json.begin_object(), profile, site);
    json.key("bytes").number(site.mapped_bytes).end_object();
  }
  json.end_array().end_object();
}

}  // namespace tally

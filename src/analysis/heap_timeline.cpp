#include "analysis/heap_timeline.h"

#include <algorithm>
#include <numeric>

#include "analysis/lookup.h"

namespace tally {
namespace {

bool is_row_of(const Profile& profile, const ProcessHeap& heap, size_t row) {
  return process_of(profile, profile.stack_costs.key(row).thread) == heap.process;
}

// A site matters by its part of the peak, or of the whole chart.
std::vector<uint32_t> largest_sites(const HeapSites& sites, const std::vector<uint64_t>& at_peak,
                                    std::span<const HeapSpan> spans, size_t most) {
  std::vector<double> peaks(sites.all.size());
  std::vector<double> areas(sites.all.size());
  for (size_t row = 0; row < at_peak.size(); ++row)
    peaks[sites.of_row[row]] += static_cast<double>(at_peak[row]);
  for (const HeapSpan& span : spans) {
    areas[sites.of_row[span.stack_cost_row]] +=
        static_cast<double>(span.bytes) * static_cast<double>(span.until - span.from);
  }
  const double whole_peak = std::accumulate(peaks.begin(), peaks.end(), 1.0);
  const double whole_area = std::accumulate(areas.begin(), areas.end(), 1.0);
  const auto weight = [&](uint32_t site) {
    return peaks[site] / whole_peak + areas[site] / whole_area;
  };
  std::vector<uint32_t> order(sites.all.size());
  std::iota(order.begin(), order.end(), 0);
  constexpr double least_weight = 0.01;
  std::erase_if(order, [&](uint32_t site) { return weight(site) < least_weight; });
  std::ranges::stable_sort(order, std::greater(), weight);
  order.resize(std::min(order.size(), most));
  return order;
}

}  // namespace

const ProcessHeap* largest_heap(const Profile& profile) {
  const std::optional<size_t> event = profile.find_event(heap_event::peak_bytes);
  std::vector<uint64_t> peaks(profile.processes.size());
  for (size_t row = 0; event && row < profile.stack_costs.size(); ++row) {
    if (const ProcessId process = process_of(profile, profile.stack_costs.key(row).thread))
      peaks[process.index] += profile.stack_costs.values(row)[*event];
  }
  const auto peak_of = [&](const ProcessHeap& heap) { return peaks[heap.process.index]; };
  const auto largest = std::ranges::max_element(profile.heaps, {}, peak_of);
  return largest != profile.heaps.end() && peak_of(*largest) > 0 ? &*largest : nullptr;
}

std::vector<uint64_t> live_bytes(const Profile& profile, const ProcessHeap& heap,
                                 std::optional<uint64_t> time) {
  std::vector<uint64_t> bytes(profile.stack_costs.size());
  if (time) {
    for (const HeapSpan& span : profile.heap_spans) {
      if (span.from <= *time && *time < span.until && is_row_of(profile, heap, span.stack_cost_row))
        bytes[span.stack_cost_row] += span.bytes;
    }
  } else if (const std::optional<size_t> event = profile.find_event(heap_event::peak_bytes)) {
    for (size_t row = 0; row < bytes.size(); ++row) {
      if (is_row_of(profile, heap, row)) bytes[row] = profile.stack_costs.values(row)[*event];
    }
  }
  return bytes;
}

HeapTimeline::HeapTimeline(const Profile& profile, const ProcessHeap& heap,
                           const HeapSites& all_sites, size_t most_sites)
    : times{heap.start_time, heap.peak_time, heap.end_time} {
  std::vector<HeapSpan> spans;
  std::ranges::copy_if(profile.heap_spans, std::back_inserter(spans), [&](const HeapSpan& span) {
    return is_row_of(profile, heap, span.stack_cost_row);
  });
  for (const HeapSpan& span : spans) {
    for (const uint64_t time : {span.from, span.until})
      times.push_back(std::clamp(time, heap.start_time, heap.end_time));
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  const auto point_at = [&](uint64_t time) {
    return static_cast<size_t>(std::ranges::lower_bound(times, time) - times.begin());
  };

  const std::vector<uint64_t> at_peak = live_bytes(profile, heap, std::nullopt);
  sites = largest_sites(all_sites, at_peak, spans, most_sites);
  bytes.assign(sites.size() + 1, std::vector<uint64_t>(times.size() + 1));
  const auto series_of = [&](size_t row) -> std::vector<uint64_t>& {
    return bytes[std::ranges::find(sites, all_sites.of_row[row]) - sites.begin()];
  };
  for (const HeapSpan& span : spans) {
    series_of(span.stack_cost_row)[point_at(span.from)] += span.bytes;
    series_of(span.stack_cost_row)[point_at(span.until)] -= span.bytes;
  }
  peak = point_at(heap.peak_time);
  for (std::vector<uint64_t>& series : bytes) {
    series.pop_back();
    std::partial_sum(series.begin(), series.end(), series.begin());
    series.insert(series.begin() + static_cast<ptrdiff_t>(peak), 0);
  }
  times.insert(times.begin() + static_cast<ptrdiff_t>(peak), heap.peak_time);
  for (size_t row = 0; row < at_peak.size(); ++row) series_of(row)[peak] += at_peak[row];
}

uint64_t HeapTimeline::total_at(size_t point) const {
  uint64_t total = 0;
  for (const std::vector<uint64_t>& series : bytes) total += series[point];
  return total;
}

}  // namespace tally

#include "analysis/heap_timeline.h"
#include "views/heap_view.h"
#include "views/html/page_data.h"

namespace tally {
namespace {

void write_ranges(JsonWriter& json, std::string_view key,
                  const std::vector<HeapSite::Range>& ranges) {
  json.key(key).begin_object();
  Columns(json, ranges)
      .add("least", &HeapSite::Range::least)
      .add("blocks", &HeapSite::Range::blocks);
  json.end_object();
}

void write_chart(JsonWriter& json, const Profile& profile, const ProcessHeap& heap,
                 const HeapSites& sites, const HeapTimeline& timeline) {
  json.begin_object().key("title").string(printable(heap_chart_title(profile, heap)));
  json.key("otherMemory").string(printable(describe_other_memory(profile, heap, sites)));
  json.key("clock").string(name_of(heap.clock)).key("end").number(heap.end_time - heap.start_time);
  json.key("peak").number(timeline.peak);
  Columns(json, timeline.times).add("times", [&](uint64_t time) { return time - heap.start_time; });
  json.key("bytes").begin_array();
  for (const std::vector<uint64_t>& series : timeline.bytes) {
    json.begin_array();
    for (const uint64_t bytes : series) json.number(bytes);
    json.end_array();
  }
  json.end_array().end_object();
}

}  // namespace

void write_heap_data(JsonWriter& json, const PagePlan& plan) {
  constexpr size_t most_stacked = 7;
  constexpr size_t most_sites = 5000;
  const Profile& profile = plan.profile;
  json.key("heap");
  if (!is_heap_profile(profile)) return void(json.null());
  const HeapSites sites(profile, plan.ownership);
  std::vector<uint32_t> order = row_numbers(sites.all.size());
  const auto importance = [&](uint32_t site) { return plan.importance(sites.all[site].costs); };
  std::erase_if(order, [&](uint32_t site) { return importance(site) == 0; });
  std::ranges::stable_sort(order, std::greater(), importance);

  json.begin_object().key("chart");
  if (const ProcessHeap* heap = largest_heap(profile)) {
    const HeapTimeline timeline(profile, *heap, sites, most_stacked);
    write_chart(json, profile, *heap, sites, timeline);
    std::erase_if(order, [&](uint32_t site) { return std::ranges::count(timeline.sites, site); });
    order.insert(order.begin(), timeline.sites.begin(), timeline.sites.end());
  } else {
    json.null();
  }
  json.key("siteCount").number(order.size()).key("sites").begin_array();
  for (const uint32_t number : std::span(order).first(std::min(order.size(), most_sites))) {
    const HeapSite& site = sites.all[number];
    json.begin_object().key("fn").number(site.function.index).key("line").number(site.line);
    json.key("file").signed_number(site.file ? int64_t{site.file.index} : -1);
    Columns(json, site.costs).add("costs", std::identity());
    json.key("size").string(describe_sizes(site)).key("lifetime").string(describe_lifetimes(site));
    write_ranges(json, "sizes", site.sizes);
    write_ranges(json, "lifetimes", site.lifetimes);
    json.end_object();
  }
  json.end_array().end_object();
}

}  // namespace tally

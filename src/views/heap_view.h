#pragma once

#include <string>

#include "analysis/heap_timeline.h"
#include "views/json_writer.h"
#include "views/view_options.h"

namespace tally {

// The largest process's heap over time, and the memory beside it. Empty if there is none.
std::string render_heap_chart(const Profile& profile, const ViewOptions& options);
// Each site's costs, with the sizes and lifetimes of its blocks.
std::string render_heap_sites(const Profile& profile, const ViewOptions& options);
// An object with both, of which the sites are ranked by `event`.
void write_heap(JsonWriter& json, const Profile& profile, const OwnershipRules& rules,
                size_t event);

// The words that the terminal and the page share.
std::string heap_chart_title(const Profile& profile, const ProcessHeap& heap);
std::string describe_other_memory(const Profile& profile, const ProcessHeap& heap,
                                  const HeapSites& sites);
std::string describe_sizes(const HeapSite& site);
std::string describe_lifetimes(const HeapSite& site);
std::string_view name_of(HeapClock clock);

}  // namespace tally

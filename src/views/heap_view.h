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
void write_heap(JsonWriter& json, const Profile& profile, const OwnershipRules& rules, size_t event,
                size_t most_sites = SIZE_MAX);

}  // namespace tally

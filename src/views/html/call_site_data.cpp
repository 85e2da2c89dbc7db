#include "analysis/call_sites.h"
#include "views/html/page_data.h"

namespace tally {

void write_call_site_data(JsonWriter& json, const PagePlan& plan) {
  const std::vector<CallSite> sites = call_sites_of(plan.profile, plan.ownership, 0);
  json.key("callSites").begin_object();
  Columns(json, sites)
      .add("callee", &CallSite::callee)
      .add("fn", &CallSite::caller)
      .add("file", &CallSite::file)
      .add("line", &CallSite::line)
      .add("count", &CallSite::calls)
      .add_costs("cost", plan.events, &CallSite::inclusive);
  json.end_object();
}

}  // namespace tally

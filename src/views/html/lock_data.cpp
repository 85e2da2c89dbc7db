#include "analysis/lock_costs.h"
#include "base/text.h"
#include "views/html/page_data.h"

namespace tally {
namespace {

template <typename Row>
int64_t index_or_none(Id<Row> id) {
  return id ? int64_t{id.index} : -1;
}

void write_page_parts(JsonWriter& json, const Profile& profile,
                      const std::vector<LockCost::Part>& parts, bool are_holders) {
  constexpr size_t most_parts = 50;
  json.begin_array();
  for (const LockCost::Part& part : std::span(parts).first(std::min(parts.size(), most_parts))) {
    json.begin_object().key("time").number(part.time);
    json.key("doing").string(are_holders ? printable(describe_holder(profile, part)) : "");
    json.key("fn").signed_number(index_or_none(part.site.function));
    json.key("host").signed_number(index_or_none(part.site.host));
    json.key("file")
        .signed_number(index_or_none(part.site.file))
        .key("line")
        .number(part.site.line);
    Columns(json, part.site.callers).add("callers", std::identity());
    json.end_object();
  }
  json.end_array();
}

}  // namespace

void write_lock_data(JsonWriter& json, const PagePlan& plan) {
  constexpr size_t most_locks = 1000;
  const Profile& profile = plan.profile;
  const std::vector<LockCost> locks = lock_costs(profile, plan.ownership);
  json.key("locks");
  if (locks.empty()) return void(json.null());
  json.begin_object().key("event").number(waiting_event(profile));
  json.key("count").number(locks.size()).key("rows").begin_array();
  for (const LockCost& cost : std::span(locks).first(std::min(locks.size(), most_locks))) {
    const Lock& lock = profile.locks[cost.lock];
    json.begin_object().key("name").string(printable(lock.name));
    json.key("kind").string(name_of(lock.kind)).key("time").number(cost.time);
    json.key("threads").number(cost.threads);
    json.key("file").signed_number(index_or_none(lock.file)).key("line").number(lock.line);
    write_page_parts(json.key("waiters"), profile, cost.waiters, false);
    write_page_parts(json.key("holders"), profile, cost.holders, true);
    json.end_object();
  }
  json.end_array().end_object();
}

}  // namespace tally

#include "views/lock_view.h"

#include "analysis/events.h"
#include "analysis/lock_costs.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/names.h"

namespace tally {
namespace {

size_t required_waiting_event(const Profile& profile) {
  const std::optional<size_t> event = waiting_event(profile);
  if (!event) fail("this profile has no samples of waiting: record it with 'tally sample --wall'");
  return *event;
}

std::vector<LockCost> shown_locks(const Profile& profile, const ViewOptions& options) {
  std::vector<LockCost> locks =
      lock_costs(profile, Ownership(profile, options.ownership), [&](StackId, const LockSite& at) {
        return (options.shows(at.function) || options.shows(at.host)) && options.shows(at.file);
      });
  if (options.sort == SortKey::name)
    std::ranges::stable_sort(locks, {}, [&](auto& cost) { return profile.locks[cost.lock].name; });
  return locks;
}

class LockText {
public:
  LockText(const Profile& profile, const ViewOptions& options)
      : locks(shown_locks(profile, options)),
        profile_(profile),
        options_(options),
        event_(required_waiting_event(profile)) {}

  std::string table(size_t most) const {
    const uint64_t total = profile_.totals()[event_];
    const uint64_t samples = sample_count(profile_, event_);
    TextTable table({{"waiting"},
                     {"%"},
                     {"error", false, 3},
                     {"threads", false, 2},
                     {"kind", true, 1},
                     {"lock", true},
                     {"declared", true, 4},
                     {"most at", true, 2}});
    uint64_t rest = 0;
    for (size_t rank = 0; rank < locks.size(); ++rank) {
      const LockCost& cost = locks[rank];
      const Lock& lock = profile_.locks[cost.lock];
      if (rank >= most) {
        rest += cost.time;
        continue;
      }
      const LockSite& site = cost.waiters[0].site;
      table.add_row({time_cell(cost.time),
                     share_cell(cost.time, total),
                     error_cell(cost.time, total, samples),
                     cost.threads > 0 ? count_cell(cost.threads) : TextTable::Cell{},
                     {std::string(name_of(lock.kind))},
                     {lock.name},
                     {line_label(profile_, {{}, lock.file, lock.line}), Ink::faint},
                     {site.line != 0 ? line_of(site) : label(site.function)}});
    }
    if (locks.size() > most) {
      table.add_line(
          fmt::format("… and {} with {} of the total", counted(locks.size() - most, "more lock"),
                      format_share(rest, total)),
          Ink::faint);
    }
    return table.render(options_.terminal);
  }

  std::string details(const LockCost& cost, size_t most_parts) const {
    const Lock& lock = profile_.locks[cost.lock];
    TextTable table({{""}, {""}, {"", true}, {"", true}, {"", true, 0, Cut::end}});
    const auto add = [&](const std::vector<LockCost::Part>& parts, bool are_holders) {
      uint64_t rest = cost.time;
      for (const LockCost::Part& part :
           std::span(parts).first(std::min(parts.size(), most_parts))) {
        rest -= part.time;
        table.add_row({time_cell(part.time),
                       share_cell(part.time, cost.time),
                       {are_holders ? describe_holder(profile_, part) : describe_wait(part.site)},
                       {line_of(part.site)},
                       {chain_of(part.site)}});
      }
      if (parts.size() <= most_parts) return;
      table.add_row({time_cell(rest),
                     share_cell(rest, cost.time),
                     {are_holders ? "holder elsewhere" : "waits elsewhere", Ink::faint}});
    };
    add(cost.waiters, false);
    add(cost.holders, true);
    const Terminal& terminal = options_.terminal;
    const bool lacks_holder = lock.kind == LockKind::mutex && cost.holders.empty();
    return terminal.paragraph(fmt::format("{} {}{}", name_of(lock.kind), lock.name,
                                          lacks_holder ? ", which does not record its holder" : ""),
                              Ink::bold) +
           table.render(terminal);
  }

  const std::vector<LockCost> locks;

private:
  TextTable::Cell time_cell(uint64_t time) const {
    return cost_cell(time, profile_.events[event_]);
  }
  std::string label(FunctionId id) const {
    return function_label(profile_, id, options_.show_symbols);
  }
  std::string line_of(const LockSite& site) const {
    return line_label(profile_, {{}, site.file, site.line});
  }
  // Without a line, only the callee tells one function's waits apart.
  std::string describe_wait(const LockSite& site) const {
    return site.line == 0 && site.callee ? "waits in " + label(site.callee) : "waits";
  }
  std::string chain_of(const LockSite& site) const {
    std::string chain = site.function ? label(site.function) : "";
    for (const FunctionId caller : site.callers) chain += " < " + label(caller);
    return chain;
  }

  const Profile& profile_;
  const ViewOptions& options_;
  size_t event_;
};

void write_lock_parts(JsonWriter& json, const Profile& profile,
                      const std::vector<LockCost::Part>& parts, bool are_holders) {
  const auto name = [&](FunctionId id) { return id ? profile.functions[id].name : ""; };
  json.begin_array();
  for (const auto& [site, state, time] : parts) {
    json.begin_object();
    if (are_holders) json.key("state").string(name_of(state));
    json.key("function").string_or_null(name(site.function));
    json.key("file").string_or_null(path_of(profile, site.file));
    json.key("line").number_or_null(site.line).key("callers").begin_array();
    for (const FunctionId caller : site.callers) json.string(name(caller));
    json.end_array().key("callee").string_or_null(name(site.callee));
    json.key("wall_time").number(time).end_object();
  }
  json.end_array();
}

}  // namespace

std::string render_locks(const Profile& profile, const ViewOptions& options) {
  const LockText view(profile, options);
  if (view.locks.empty()) return "No thread was seen asleep on a mutex, rwlock or condition.\n";
  std::string text = view.table(options.limit_or(30));
  const size_t detailed = std::min(view.locks.size(), options.limit_or(5));
  for (const LockCost& cost : std::span(view.locks).first(detailed))
    text += "\n" + view.details(cost, options.limit == 0 ? SIZE_MAX : 4);
  return text + "\n" +
         options.terminal.paragraph(
             "Times are sampled, and summed over the threads that slept. A holder's is how long "
             "others waited while it was there. The mark < reads \"called by\".",
             Ink::faint);
}

std::string render_top_locks(const Profile& profile, const ViewOptions& options) {
  if (profile.locks.empty() || options.main_event() != waiting_event(profile)) return {};
  const LockText view(profile, options);
  if (view.locks.empty()) return {};
  return view.table(3) + options.terminal.paragraph(
                             "'tally report --by lock' shows who waits and who holds.", Ink::faint);
}

void write_locks(JsonWriter& json, const Profile& profile, const ViewOptions& options) {
  const size_t waiting = required_waiting_event(profile);
  const uint64_t total = profile.totals()[waiting];
  const uint64_t samples = sample_count(profile, waiting);
  json.key("locks").begin_array();
  for (const LockCost& cost : shown_locks(profile, options)) {
    const Lock& lock = profile.locks[cost.lock];
    const LockSite& site = cost.waiters[0].site;
    json.begin_object().key("name").string(lock.name).key("kind").string(name_of(lock.kind));
    json.key("module").string_or_null(base_name(path_of(profile, lock.module)));
    json.key("address").number_or_null(lock.address);
    json.key("file").string_or_null(path_of(profile, lock.file ? lock.file : site.file));
    json.key("line").number_or_null(lock.file ? lock.line : site.line);
    json.key("declared").boolean(!!lock.file).key("self").begin_object();
    for (size_t event = 0; event < cost.costs.size(); ++event)
      json.key(profile.events[event].name).number(cost.costs[event]);
    json.end_object().key("threads").number_or_null(cost.threads);
    if (samples > 0)
      json.key("share_error").real(sampling_error(share_of(cost.time, total), samples));
    write_lock_parts(json.key("waiters"), profile, cost.waiters, false);
    write_lock_parts(json.key("holders"), profile, cost.holders, true);
    json.end_object();
  }
  json.end_array();
}

}  // namespace tally

#include "analysis/laws.h"

#include <cstdlib>
#include <fstream>

#include "analysis/breakdown.h"
#include "analysis/call_graph.h"
#include "analysis/data_rows.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

// Two ways of arriving at the same figures, in one account for each key.
class Accounts {
public:
  struct Account {
    LocationId place;  // to name it by
    ThreadId thread;
    uint64_t rows = 0;
  };

  explicit Accounts(size_t events) : expected(0, events), found(0, events) {}

  void add(Costs Accounts::*side, uint64_t key, Account account, std::span<const uint64_t> values) {
    // Neighbouring rows mostly share an account.
    if (all.empty() || key != last_key_) last_ = numbers_.number(last_key_ = key).first;
    if (last_ == all.size()) {
      all.push_back(account);
      expected.resize(all.size());
      found.resize(all.size());
    }
    ++all[last_].rows;
    (this->*side).add(last_, values);
  }

  std::vector<Account> all;
  Costs expected;
  Costs found;

private:
  Numbering numbers_;
  uint64_t last_key_ = 0;
  uint32_t last_ = 0;
};

uint64_t gap(uint64_t one, uint64_t other) { return std::max(one, other) - std::min(one, other); }

class Inspection {
public:
  explicit Inspection(const Profile& profile) : profile_(profile), events_(profile.events.size()) {
    for (size_t event = 0; event < events_; ++event) {
      has_arcs_.push_back(has_cost(profile.arcs, event));
      has_stacks_.push_back(has_cost(profile.stack_costs, event));
    }
  }

  std::vector<Breach> run(Scrutiny scrutiny) {
    if (std::ranges::count(has_arcs_, true) > 0) cycles_ = CallGraph(profile_).cycles();
    check_arcs(false);
    check_recursion();
    check_stacks(false);
    check_calls(Law::stacks_match_arcs);
    check_calls(Law::calls_stand_at_their_sites);
    if (scrutiny == Scrutiny::quick) return breaches_;
    check_rows();
    if (profile_.threads.size() > 1) {
      check_arcs(true);
      check_stacks(true);
    }
    return breaches_;
  }

private:
  uint32_t function_of(LocationId location) const { return function_at(profile_, location).index; }

  bool is_estimate(size_t event) const {
    return profile_.events[event].inclusive_is_estimated ||
           profile_.events[event].kind == Accuracy::estimated;
  }

  // A law that follows from a broken one would only say the same again.
  bool is_broken(Law law, size_t event) const {
    return std::ranges::any_of(
        breaches_, [&](const Breach& known) { return known.law == law && known.event == event; });
  }

  std::string subject_of(const Accounts::Account& account) const {
    const FunctionId function = function_at(profile_, account.place);
    std::string name = function ? profile_.functions[function].name : "the root";
    if (account.thread) name += fmt::format(" in thread {}", profile_.threads[account.thread].tid);
    return name;
  }

  void compare(Law law, size_t event, const Accounts& accounts) {
    if (is_broken(law, event)) return;
    const bool is_rounded = is_estimate(event) || profile_.events[event].unit == "nanoseconds";
    Breach breach{law, event};
    size_t worst = 0;
    for (size_t at = 0; at < accounts.all.size(); ++at) {
      const uint64_t expected = accounts.expected[at][event];
      const uint64_t found = accounts.found[at][event];
      if (gap(expected, found) <= (is_rounded ? accounts.all[at].rows : 0)) continue;
      ++breach.places;
      if (gap(expected, found) <= gap(breach.expected, breach.found)) continue;
      std::tie(breach.expected, breach.found, worst) = std::tuple(expected, found, at);
    }
    if (breach.places == 0) return;
    breach.subject = subject_of(accounts.all[worst]);
    breaches_.push_back(std::move(breach));
  }

  void check_rows() {
    const std::vector<uint64_t> totals = profile_.totals();
    for (const Grouping by : {Grouping::function, Grouping::line, Grouping::file, Grouping::module,
                              Grouping::thread, Grouping::process, Grouping::rank}) {
      const Breakdown table = break_down(profile_, by);
      Costs sums(1, events_);
      for (size_t row = 0; row < table.rows.size(); ++row) sums.add(0, table.self[row]);
      for (size_t event = 0; event < events_; ++event) {
        if (sums[0][event] == totals[event]) continue;
        breaches_.push_back(
            {Law::rows_add_up, event, 1, name_of(by), totals[event], sums[0][event]});
      }
    }
    DataCost data;
    for (const DataCost& cost : profile_.data_costs) data.add(cost);
    for (size_t event = 0; event < events_ && has_data_costs(profile_); ++event) {
      const auto figure = figure_of(profile_.events[event]);
      if (figure != nullptr && data.*figure != totals[event])
        breaches_.push_back({Law::rows_add_up, event, 1, "data", totals[event], data.*figure});
    }
  }

  std::vector<bool> called_functions() const {
    std::vector<bool> called(profile_.functions.size());
    for (const Arc& arc : profile_.arcs.keys()) called[function_of(arc.callee)] = true;
    return called;
  }

  // A call that enters or leaves a cycle is always its callee's outermost activation, so carries
  // its whole cost.
  void check_arcs(bool by_thread) {
    if (cycles_.empty()) return;
    const std::vector<bool> called = called_functions();
    Accounts accounts(events_);
    const auto add = [&](Costs Accounts::*side, LocationId place, ThreadId thread, auto values) {
      if (!by_thread) thread = {};
      if (!called[function_of(place)]) return;
      accounts.add(side, pair_key(cycles_[function_of(place)], thread.index), {place, thread},
                   values);
    };
    for (size_t row = 0; row < profile_.arcs.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      if (arc.site && cycles_[function_of(arc.site)] == cycles_[function_of(arc.callee)]) continue;
      add(&Accounts::expected, arc.callee, arc.thread, profile_.arcs.values(row));
      if (arc.site) add(&Accounts::found, arc.site, arc.thread, profile_.arcs.values(row));
    }
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const auto [location, thread] = profile_.self_costs.key(row);
      add(&Accounts::found, location, thread, profile_.self_costs.values(row));
    }
    for (size_t event = 0; event < events_; ++event) {
      if (has_arcs_[event]) compare(Law::arcs_add_up, event, accounts);
    }
  }

  void check_recursion() {
    if (cycles_.empty()) return;
    const size_t functions = profile_.functions.size();
    Costs self(functions, events_);
    Costs inclusive(functions, events_);
    Costs of_cycle(functions, events_);
    std::vector<LocationId> entries(functions);
    std::vector<uint64_t> rows(functions);  // each of which may have been rounded
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const uint32_t function = function_of(profile_.self_costs.key(row).location);
      self.add(function, profile_.self_costs.values(row));
      ++rows[function];
    }
    for (size_t row = 0; row < profile_.arcs.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      const uint32_t callee = function_of(arc.callee);
      entries[callee] = arc.callee;
      ++rows[callee];
      inclusive.add(callee, profile_.arcs.values(row));
      if (!arc.site || cycles_[function_of(arc.site)] != cycles_[callee])
        of_cycle.add(cycles_[callee], profile_.arcs.values(row));
    }
    Accounts accounts(events_);
    std::vector<uint64_t> allowed(events_);
    for (uint32_t function = 0; function < functions; ++function) {
      if (!entries[function]) continue;
      for (size_t event = 0; event < events_; ++event) {
        allowed[event] =
            std::max(std::min(inclusive[function][event], of_cycle[cycles_[function]][event]),
                     self[function][event]);
      }
      accounts.add(&Accounts::expected, function, {entries[function], {}, rows[function]}, allowed);
      accounts.add(&Accounts::found, function, {}, inclusive[function]);
    }
    for (size_t event = 0; event < events_; ++event) {
      if (has_arcs_[event] && !is_estimate(event) && !is_broken(Law::arcs_add_up, event))
        compare(Law::recursion_counts_once, event, accounts);
    }
  }

  // Stacks that are labelled as estimates may be cut short, so only their total is compared.
  void check_stacks(bool by_thread) {
    if (profile_.stack_costs.empty()) return;
    Accounts by_function(events_);
    Accounts in_all(events_);
    const auto add = [&](Costs Accounts::*side, LocationId place, ThreadId thread, auto values) {
      if (!by_thread) thread = {};
      by_function.add(side, pair_key(function_of(place), thread.index), {place, thread}, values);
      in_all.add(side, 0, {}, values);
    };
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const auto [location, thread] = profile_.self_costs.key(row);
      add(&Accounts::expected, location, thread, profile_.self_costs.values(row));
    }
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      const StackCost& cost = profile_.stack_costs.key(row);
      add(&Accounts::found, profile_.stacks[cost.stack].location, cost.thread,
          profile_.stack_costs.values(row));
    }
    for (size_t event = 0; event < events_; ++event) {
      if (!has_stacks_[event]) continue;
      compare(Law::stacks_add_up, event,
              profile_.events[event].inclusive_is_estimated ? in_all : by_function);
    }
  }

  void check_calls(Law law) {
    const auto applies = [&](size_t event) {
      return has_arcs_[event] && has_stacks_[event] && !is_estimate(event);
    };
    bool is_needed = false;
    for (size_t event = 0; event < events_; ++event) is_needed |= applies(event);
    if (!is_needed) return;

    Accounts accounts(events_);
    const auto add = [&](Costs Accounts::*side, LocationId site, LocationId callee, auto values) {
      const uint32_t from = law == Law::stacks_match_arcs ? function_of(site) : site.index;
      accounts.add(side, pair_key(from, function_of(callee)), {callee}, values);
    };
    for (size_t row = 0; row < profile_.arcs.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      add(&Accounts::expected, arc.site, arc.callee, profile_.arcs.values(row));
    }
    const Costs below = costs_below_nodes(profile_);
    const std::vector<bool> outermost =
        outermost_nodes(profile_, functions_of_nodes(profile_), profile_.functions.size());
    for (uint32_t node = 0; node < outermost.size(); ++node) {
      if (!outermost[node]) continue;
      add(&Accounts::found, site_of(profile_, {node}), profile_.stacks[{node}].location,
          below[node]);
    }
    for (size_t event = 0; event < events_; ++event) {
      if (applies(event) && !is_broken(Law::stacks_match_arcs, event))
        compare(law, event, accounts);
    }
  }

  const Profile& profile_;
  size_t events_;
  std::vector<bool> has_arcs_;  // for each event
  std::vector<bool> has_stacks_;
  std::vector<uint32_t> cycles_;  // empty if no arc has a cost
  std::vector<Breach> breaches_;
};

// What is wrong, then how the worst place reads: its subject, what is expected and what is found.
std::pair<std::string_view, std::string_view> wording_of(Law law) {
  switch (law) {
    case Law::rows_add_up:
      return {"the rows do not add up", "the total is {1}, but the rows by {0} have {2}"};
    case Law::arcs_add_up:
      return {"the calls do not add up",
              "the calls of {0} have {1}, but it and its callees have {2}"};
    case Law::recursion_counts_once:
      return {"recursion is miscounted", "the calls of {0} have {2}, where {1} is the limit"};
    case Law::stacks_add_up:
      return {"the stacks do not add up", "{0} has {1} itself, but {2} in the stacks"};
    case Law::stacks_match_arcs:
      return {"the stacks and the calls disagree", "a call of {0} has {1}, but {2} in the stacks"};
    case Law::calls_stand_at_their_sites:
      break;
  }
  return {"the stacks put calls on the wrong lines",
          "a call of {0} has {1} at its site, but {2} in the stacks"};
}

}  // namespace

std::vector<Breach> find_breaches(const Profile& profile, Scrutiny scrutiny) {
  return Inspection(profile).run(scrutiny);
}

std::string describe(const Profile& profile, const Breach& breach) {
  const auto [fault, place] = wording_of(breach.law);
  const Event& event = profile.events[breach.event];
  const std::string where = breach.places > 1 ? " in " + counted(breach.places, "place") : "";
  return fmt::format(
      "{}{}: {}", fault, where,
      fmt::format(fmt::runtime(place), breach.subject,
                  with_commas(breach.expected) + " " + event.name, with_commas(breach.found)));
}

bool admit_breaches(Profile& profile) {
  const std::vector<Breach> breaches = find_breaches(profile, Scrutiny::quick);
  for (const Breach& breach : breaches) profile.events[breach.event].inclusive_is_estimated = true;
  if (!breaches.empty()) {
    add_note(profile, fmt::format("inclusive costs are only estimates, because {}{}",
                                  describe(profile, breaches[0]),
                                  breaches.size() > 1 ? "; 'tally check' lists more" : ""));
  }
  return !breaches.empty();
}

void audit(std::string_view name, const Profile& profile) {
  const char* path = std::getenv("TALLY_BREACH_LOG");
  if (path == nullptr) return;
  for (const Breach& breach : find_breaches(profile, Scrutiny::thorough)) {
    std::ofstream(path, std::ios::app)
        << printable(fmt::format("{}: {}", name, describe(profile, breach))) << '\n';
  }
}

}  // namespace tally

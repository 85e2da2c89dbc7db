#include "collect/count/count_profile.h"

#include "base/error.h"
#include "base/text.h"
#include "collect/count/arc_repair.h"
#include "collect/count/count_events.h"
#include "collect/count/data/data_profile.h"

namespace tally {
namespace {

class CountProfileMaker {
public:
  CountProfileMaker(const CountOptions& options, const CountedModules& modules,
                    const SharedNames& names)
      : events_(options), modules_(modules), names_(names), module_ids_(modules.all().size()) {}

  Collected make(std::vector<Account> accounts, std::vector<std::string> notes) {
    profile_.events = events_.events();
    profile_.has_call_counts = true;
    profile_.runs.add({.settings = events_.settings(), .notes = std::move(notes)});
    std::ranges::stable_sort(accounts, {}, [](const Account& account) {
      return std::tuple(account.process.pid == 0, account.process, account.tid == 0, account.tid);
    });
    if (modules_.data() != nullptr) {
      data_.emplace(
          *modules_.data(), accounts, profile_,
          DataProfileMaker::Lookups{[this](Place place) { return location_of(place); },
                                    [this](uint32_t number) { return module_of(number); }});
    }
    add_locations(accounts);
    add_code();
    add_stacks(accounts);
    profile_.regions = names_.regions();
    add_branches(accounts);
    reserve_costs(accounts);
    const Account* previous = nullptr;
    for (Account& account : accounts) {
      const ThreadId thread = thread_of(account, std::exchange(previous, &account));
      add_costs(account.costs, thread);
      if (data_) data_->add(account, thread);
      account.costs = {};
    }
    if (data_) data_->finish();
    note_folded_contexts();
    return {.profile = std::move(profile_), .naming = naming()};
  }

private:
  LocationId location_of(Place place) {
    return place != 0 ? LocationId{places_.index_of(place)} : LocationId{};
  }

  void add_locations(const std::vector<Account>& accounts) {
    const auto insert = [&](Place place) {
      if (place > SharedNames::folded) places_.insert(place);
    };
    for (const Account& account : accounts) {
      for (const Place place : account.costs.self.keys()) places_.insert(place);
      for (const auto* pairs : {&account.costs.arcs, &account.costs.branches}) {
        for (const PlacePair& pair : pairs->keys()) {
          insert(pair.from);
          insert(pair.to);
        }
      }
    }
    for (const SharedNames::Context& context : names_.contexts()) insert(context.function);
    if (data_) data_->for_each_place(insert);
    profile_.locations.reserve(places_.number());
    places_.for_each([&](Place place) {
      profile_.locations.add({module_of(module_of_place(place)), address_of_place(place)});
    });
  }

  ModuleId module_of(uint32_t number) {
    ModuleId& id = module_ids_.at(number);
    if (id) return id;
    const CountedModule& module = modules_.all()[number];
    return id = profile_.modules.add({module.path, module.file ? module.file->build_id() : ""});
  }

  void add_code() {
    names_.for_each_code([&](Place start, std::string_view bytes) {
      const ModuleId module = module_ids_.at(module_of_place(start));
      if (!module) return;
      std::vector<CodeRange>& code = profile_.modules[module].code;
      const uint64_t address = address_of_place(start);
      if (code.empty() || code.back().address + code.back().bytes.size() != address)
        code.push_back({address});
      code.back().bytes += bytes;
    });
  }

  // Only the contexts that have a cost, and their callers.
  void add_stacks(const std::vector<Account>& accounts) {
    const auto& contexts = names_.contexts();
    std::vector<bool> is_used(contexts.size());
    for (const Account& account : accounts) {
      for (uint32_t context : account.costs.contexts.keys()) {
        for (; context != SharedNames::none && !is_used[context];
             context = contexts[context].caller)
          is_used[context] = true;
      }
    }
    stack_ids_.resize(contexts.size());
    for (size_t number = 0; number < contexts.size(); ++number) {
      if (!is_used[number]) continue;
      const auto [caller, function] = contexts[number];
      const StackId caller_id = caller != SharedNames::none ? stack_ids_[caller] : StackId{};
      stack_ids_[number] = function == SharedNames::folded
                               ? caller_id
                               : profile_.stacks.add({caller_id, location_of(function)});
    }
  }

  void add_branches(std::vector<Account>& accounts) {
    ThreadCosts all;
    for (Account& account : accounts) {
      ThreadCosts own{.branches = std::exchange(account.costs.branches, {})};
      if (own.branches.size() > all.branches.size()) std::swap(own, all);
      all.add(own);
    }
    profile_.branches.reserve(all.branches.size());
    for (size_t row = 0; row < all.branches.size(); ++row) {
      const PlacePair& edge = all.branches.key(row);
      profile_.branches.push_back(
          {location_of(edge.from), location_of(edge.to), edge.kind, all.branches.values(row)[0]});
    }
  }

  void reserve_costs(const std::vector<Account>& accounts) {
    size_t rows = 0;
    for (const Account& account : accounts) rows += account.costs.self.size();
    profile_.self_costs.reserve(rows, profile_.events.size());
  }

  // The accounts of a process, and those of a thread, follow each other.
  ThreadId thread_of(const Account& account, const Account* previous) {
    const bool is_same_process = previous != nullptr && previous->process == account.process &&
                                 previous->command == account.command;
    if (!is_same_process)
      profile_.processes.add({{0}, account.process.pid, account.parent_pid, account.command});
    if (!is_same_process || previous->tid != account.tid) {
      profile_.threads.add({{profile_.processes.size() - 1}, account.tid, account.name});
    }
    return {profile_.threads.size() - 1};
  }

  void add_costs(const ThreadCosts& costs, ThreadId thread) {
    for (size_t row = 0; row < costs.self.size(); ++row) {
      profile_.self_costs.add({location_of(costs.self.key(row)), thread},
                              events_.convert(costs.self.values(row)));
    }
    for (size_t row = 0; row < costs.arcs.size(); ++row) {
      const PlacePair& arc = costs.arcs.key(row);
      const auto values = costs.arcs.values(row);
      profile_.arcs.add({location_of(arc.from), location_of(arc.to), thread, values[0]},
                        events_.convert(values.subspan(1)));
    }
    for (size_t row = 0; row < costs.contexts.size(); ++row) {
      const uint32_t context = costs.contexts.key(row);
      const auto values = costs.contexts.values(row);
      if (names_.contexts()[context].function == SharedNames::folded)
        folded_instructions_ += values[0];
      if (stack_ids_[context])
        profile_.stack_costs.add({stack_ids_[context], thread}, events_.convert(values));
    }
    for (size_t row = 0; row < costs.regions.size(); ++row) {
      const auto values = costs.regions.values(row);
      profile_.region_costs.add({{costs.regions.key(row)}, thread, values[0]},
                                events_.convert(values.subspan(1)));
    }
  }

  void note_folded_contexts() {
    if (folded_instructions_ == 0) return;
    for (Event& event : profile_.events) event.inclusive_is_estimated = true;
    const double share = 100.0 * static_cast<double>(folded_instructions_) /
                         static_cast<double>(profile_.totals()[0]);
    profile_.runs.begin()->notes.push_back(fmt::format(
        "the stacks of {} instructions ({:.2f}%) are folded into their callers, because there were "
        "more calling contexts than --max-stacks",
        with_commas(folded_instructions_), share));
  }

  Naming naming() const {
    Naming naming{.afterwards = repair_arcs};
    for (size_t number = 0; number < module_ids_.size(); ++number) {
      const CountedModule& module = modules_.all()[number];
      const ModuleId id = module_ids_[number];
      if (!id) continue;
      for (const uint32_t pid : module.pids)
        naming.perf_maps.push_back({id, pid, modules_.start_time()});
      if (auto file = ElfFile::try_open(module.descriptor.get(), module.path))
        naming.held_files.emplace(id, std::move(*file));
    }
    return naming;
  }

  CountEvents events_;
  const CountedModules& modules_;
  const SharedNames& names_;
  Profile profile_;
  PlaceSet places_;
  std::optional<DataProfileMaker> data_;
  std::vector<ModuleId> module_ids_;
  std::vector<StackId> stack_ids_;
  uint64_t folded_instructions_ = 0;
};

}  // namespace

Collected make_count_profile(std::vector<Account> accounts, const CountOptions& options,
                             const CountedModules& modules, const SharedNames& names,
                             std::vector<std::string> notes) {
  return CountProfileMaker(options, modules, names).make(std::move(accounts), std::move(notes));
}

}  // namespace tally

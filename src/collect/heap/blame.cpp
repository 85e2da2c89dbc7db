#include "collect/heap/blame.h"

#include <algorithm>

#include "profile/profile_builder.h"

namespace tally {

void charge_callers_of(Profile& profile, const std::function<bool(const Function&)>& is_wrapper) {
  std::vector<bool> wraps;
  for (const Function& function : profile.functions) wraps.push_back(is_wrapper(function));
  profile.self_costs = {};
  ProfileBuilder builder(profile);
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    StackCost& key = profile.stack_costs.key(row);
    StackNode leaf = profile.stacks[key.stack];
    while (leaf.caller && wraps[profile.locations[leaf.location].function.index])
      leaf = profile.stacks[key.stack = leaf.caller];
    Location place = profile.locations[leaf.location];
    while (place.position && profile.positions[place.position].inlined_at &&
           wraps[profile.positions[place.position].function.index]) {
      place.position = profile.positions[place.position].inlined_at;
    }
    if (place != profile.locations[leaf.location])
      key.stack = builder.stack(leaf.caller, leaf.location = builder.location(place));
    const std::span<const uint64_t> values = profile.stack_costs.values(row);
    if (std::ranges::max(values) != 0) builder.add(SelfCost{leaf.location, key.thread}, values);
  }
}

void forgive_runtime_blocks(Profile& profile, const std::set<ModuleId>& modules) {
  constexpr std::string_view keepers[] = {
      "_IO_file_doallocate",   "_IO_wfile_doallocate",       "_dl_non_dynamic_init",
      "_dl_init_static_paths", "_dl_allocate_tls",           "allocate_dtv",
      "__new_exitfn",          "_GLOBAL__sub_I_eh_alloc.cc", "_Unwind_Find_FDE"};
  const std::optional<size_t> leaked = profile.find_event(heap_event::leaked_bytes);
  if (modules.empty() || !leaked) return;
  std::vector<bool> is_kept;
  for (const StackNode& node : profile.stacks) {
    const Function& function = profile.functions[profile.locations[node.location].function];
    is_kept.push_back(
        (node.caller && is_kept[node.caller.index]) ||
        (modules.contains(function.module) && std::ranges::count(keepers, function.symbol) > 0));
  }
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    if (is_kept[profile.stack_costs.key(row).stack.index])
      profile.stack_costs.values(row)[*leaked] = 0;
  }
}

}  // namespace tally

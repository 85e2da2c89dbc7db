#include "analysis/heap_sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "analysis/costs.h"
#include "analysis/lookup.h"
#include "base/text.h"

namespace tally {
namespace {

// Ranges that end in the same power of two become one.
void add_range(std::vector<HeapSite::Range>& ranges, const HeapFigure& figure) {
  const auto magnitude = [](uint64_t most) {
    return std::bit_width(std::max<uint64_t>(most, 8) - 1);
  };
  const auto place = std::ranges::find_if(ranges, [&](const HeapSite::Range& one) {
    return magnitude(one.most) >= magnitude(figure.most);
  });
  if (place == ranges.end() || magnitude(place->most) != magnitude(figure.most)) {
    ranges.insert(place, {figure.least, figure.most, figure.value});
  } else {
    *place = {std::min(place->least, figure.least), std::max(place->most, figure.most),
              place->blocks + figure.value};
  }
}

void add_figure(HeapSite& site, const HeapFigure& figure) {
  switch (figure.kind) {
    case HeapFigure::Kind::sizes:
      return add_range(site.sizes, figure);
    case HeapFigure::Kind::lifetimes:
      return add_range(site.lifetimes, figure);
    case HeapFigure::Kind::regrowths:
      site.regrowths += figure.value;
      return;
    case HeapFigure::Kind::outgrown_bytes:
      site.outgrown_bytes += figure.value;
      return;
    case HeapFigure::Kind::mapped_bytes:
      site.mapped_bytes += figure.value;
      return;
  }
}

}  // namespace

bool is_heap_profile(const Profile& profile) {
  return !profile.events.empty() && (profile.events[0].name == heap_event::allocated_bytes ||
                                     profile.events[0].name == heap_event::peak_bytes);
}

bool shows_live_bytes(const Profile& profile) {
  return is_heap_profile(profile) && std::ranges::none_of(profile.runs, [](const Run& run) {
           return run.exit_code || run.exit_signal;
         });
}

HeapSites::HeapSites(const Profile& profile, const Ownership& ownership) {
  const std::vector<bool> is_own = ownership.has_named_code()
                                       ? ownership.own_locations()
                                       : std::vector<bool>(profile.locations.size(), true);
  std::vector<LocationId> own_frames;
  for (const StackNode& node : profile.stacks) {
    own_frames.push_back(is_own[node.location.index] ? node.location
                         : node.caller               ? own_frames[node.caller.index]
                                                     : LocationId{});
  }
  std::map<std::tuple<FunctionId, FileId, uint32_t>, uint32_t> numbers;
  std::vector<uint32_t> of_location(profile.locations.size(), UINT32_MAX);
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackId stack = profile.stack_costs.key(row).stack;
    const LocationId frame =
        own_frames[stack.index] ? own_frames[stack.index] : profile.stacks[stack].location;
    uint32_t& number = of_location[frame.index];
    if (number == UINT32_MAX) {
      const Location& location = profile.locations[frame];
      const PositionId own = ownership.own_position(location);
      const Position line = own ? profile.positions[own] : Position{};
      number =
          numbers.try_emplace({location.function, line.file, line.line}, all.size()).first->second;
      if (number == all.size())
        all.push_back({location.function, line.file, line.line,
                       std::vector<uint64_t>(profile.events.size())});
    }
    of_row.push_back(number);
    std::ranges::transform(all[number].costs, profile.stack_costs.values(row),
                           all[number].costs.begin(), std::plus());
  }
  for (const HeapFigure& figure : profile.heap_figures)
    add_figure(all[of_row[figure.stack_cost_row]], figure);
}

std::vector<uint32_t> HeapSites::ranked(size_t event) const {
  std::vector<uint32_t> order;
  for (uint32_t site = 0; site < all.size(); ++site) {
    if (any_cost(all[site].costs)) order.push_back(site);
  }
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t site) {
    return std::pair(all[site].costs[event], all[site].costs[0]);
  });
  return order;
}

std::string name_of(const Profile& profile, const HeapSite& site) {
  const std::string& function = profile.functions[site.function].name;
  if (!site.file || site.line == 0) return function;
  return fmt::format("{} ({}:{})", function, base_name(path_of(profile, site.file)), site.line);
}

}  // namespace tally

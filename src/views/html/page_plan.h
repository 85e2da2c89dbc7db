#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/function_costs.h"
#include "analysis/numbering.h"
#include "profile/profile.h"
#include "views/html/html_view.h"

namespace tally {

// The page knows locations only by their line. Without a position, a place is all the code of
// `owner` that has no line.
struct Place {
  FunctionId owner;
  PositionId position;
  Id<Place> inlined_at;
};

// All calls from one place to one function.
struct PlaceCall {
  Id<Place> place;
  FunctionId callee;
  uint64_t count = 0;
};

// What goes into the page for one profile. Every function does, with all its figures, but a large
// program has room for the lines and the code of only the most costly ones.
class PagePlan {
public:
  PagePlan(const Profile& shown, const HtmlOptions& chosen);

  const Profile& profile;
  const HtmlOptions& options;
  const size_t events;
  const FunctionCosts costs;
  const Ownership ownership;
  std::vector<FunctionId> by_importance;
  std::vector<bool> is_detailed;  // whether a function's lines are included

  Table<Place> places;
  Costs place_costs;
  Table<PlaceCall> calls;
  Costs call_costs;

  // The largest share that the values have of any event's total.
  double importance(std::span<const uint64_t> values) const;

  Id<Place> place_of(LocationId location) const {
    return location ? places_of_locations_[location.index] : Id<Place>{};
  }
  Id<PlaceCall> call_of(LocationId site, FunctionId callee) const;

private:
  void choose_detail();
  Id<Place> add_place(FunctionId owner, PositionId position);
  void add_calls();

  Numbering place_numbers_;
  Numbering call_numbers_;
  std::vector<Id<Place>> places_of_locations_;
};

// 0, 1, 2 and so on.
std::vector<uint32_t> row_numbers(size_t rows);

}  // namespace tally

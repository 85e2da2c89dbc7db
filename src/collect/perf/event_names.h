#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/run.h"
#include "recording/events/event_recipe.h"

namespace tally {

// Throws for an unknown name, and suggests near ones. To sample an event, check that it has one
// term, and apply that term's code to the attributes.
EventRecipe parse_event(std::string_view spelling);

// Events that are on the hardware at the same times.
using EventGroup = std::vector<EventRecipe>;

// Lists such as "cycles,{branches,branch-misses}". An event outside braces is a group of its own.
// A repeated event is kept once.
std::vector<EventGroup> parse_event_lists(const std::vector<std::string>& lists);

Event profile_event(const EventRecipe& recipe, Accuracy kind);

}  // namespace tally

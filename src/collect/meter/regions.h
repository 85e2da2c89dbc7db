#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "collect/meter/measurements.h"
#include "profile/profile_builder.h"

namespace tally {

// These two are for the commands that go on without regions if they must, with a warning.
std::unique_ptr<MeterMemory> memory_for_regions(std::span<const EventGroup> events,
                                                std::vector<std::string>& warnings);
Measurements read_regions(const MeterMemory& memory, const std::vector<EventGroup>& events,
                          pid_t program);

// Adds the regions' entries, and their costs for those of the profile's events that were measured.
// `threads` has an id for each measured thread. Returns a warning for each unbalanced region.
std::vector<std::string> add_regions(ProfileBuilder& builder, const Measurements& measurements,
                                     std::span<const ThreadId> threads);

}  // namespace tally

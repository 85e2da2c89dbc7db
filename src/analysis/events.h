#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Throws, listing the events that there are, if none has this name. Case is ignored, and
// Valgrind's names such as "Ir" work too.
size_t event_named(const Profile& profile, std::string_view name);

// The events to show, the one to rank by first. Each word is a name, a comma-separated list, or
// "all". With no words, a readable few.
std::vector<size_t> choose_events(const Profile& profile, const std::vector<std::string>& words);

// "Ir" for "instructions" and back; other names stay as they are.
std::string_view to_valgrind_name(std::string_view name);
std::string_view from_valgrind_name(std::string_view name);

// How many samples the sampled events rest on; 0 if that is unknown.
uint64_t sample_count(const Profile& profile);
// The same for one event, which some samples may not have measured, as those of waiting threads do
// not measure CPU time.
uint64_t sample_count(const Profile& profile, size_t event);

// Half the width of the 95% confidence interval of a share measured by so many samples.
double sampling_error(double share, uint64_t samples);

// Whether a line's cost in this event is its execution count.
bool counts_lines(const Event& event);

// The first event that measures time.
std::optional<size_t> time_event(const Profile& profile);
// The same, but only if it is sampled and there are instructions too, as after `tally profile`.
std::optional<size_t> sampled_time_beside_counts(const Profile& profile);

// Whether the profile has totals and perhaps regions, but does not say where in the code they are.
bool has_only_totals(const Profile& profile);

}  // namespace tally

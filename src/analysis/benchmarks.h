#pragma once

// A stored profile holds the exact costs of all the iterations of each benchmark. These functions
// narrow it and turn them into the costs of one, in this order. They leave other profiles alone.

#include <functional>
#include <string>

#include "profile/profile.h"

namespace tally {

// Its line counts become those of one iteration of each.
void keep_benchmarks(Profile& profile, const std::function<bool(const Benchmark&)>& keep);

// Brings their totals up to date, after a filter.
void sum_benchmarks(Profile& profile);

// Scales the costs and calls of each benchmark to what so many iterations have, rounding them and
// saying so if it must. Its `totals` and `iterations` stay.
void scale_benchmarks(Profile& profile, uint64_t iterations);
void scale_to_one_iteration(Profile& profile);

// The exact mean.
double cost_per_iteration(const Benchmark& benchmark, size_t event);

std::string_view name_of(BenchmarkOutcome outcome);

// Empty unless the program ran a harness that chooses its iterations by the clock.
std::string advice_on_timed_harness(const Profile& profile);

}  // namespace tally

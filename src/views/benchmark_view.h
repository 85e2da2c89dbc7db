#pragma once

#include <string>

#include "profile/profile.h"
#include "views/json_writer.h"
#include "views/view_options.h"

namespace tally {

// A row for each benchmark, with the costs of one iteration.
std::string render_benchmarks(const Profile& profile, const ViewOptions& options);
// The member "benchmarks".
void write_benchmarks(JsonWriter& json, const Profile& profile);

// "1,024" if the mean is whole, or else "1,024.25" or "0.0039".
std::string format_mean(double mean, const Event& event);
// "failed: crashed with SIGSEGV"; empty if all went well.
std::string describe_outcome(const Benchmark& benchmark);

}  // namespace tally

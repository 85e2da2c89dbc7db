#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "symbols/naming.h"

namespace tally {

// The one step that names a profile's code. It gives a function, and a position where there is
// debug information, to each location that has no function yet. With an exact "instructions" event
// it also fills `line_counts`, under the functions of the binary. A module that was named without
// its symbols or lines is named again, if those can now be found.
// What cannot be read costs names. The warnings of that are returned, and kept in Run::notes.
std::vector<std::string> symbolize(Profile& profile, const Naming& naming = {});

// Adds to a named profile zero line counts for the units that never ran, in the modules whose
// sources are at hand. Warns as symbolize does.
std::vector<std::string> add_unexecuted_lines(Profile& profile, const Naming& naming = {});

// What to tell a user who offered this binary, if it stands for none of the modules.
std::optional<std::string> warning_of_unfit_binary(const Profile& profile, const std::string& path);

// A profile without costs that has a named location for each of a module's addresses, in order.
Profile describe_addresses(const Module& module, std::span<const uint64_t> addresses);

}  // namespace tally

#pragma once

#include <string>

#include "views/json_writer.h"
#include "views/view_options.h"

namespace tally {

// A row for each lock, and then for each its waiters and holders. This and `write_locks` throw if
// the profile has no samples of waiting.
std::string render_locks(const Profile& profile, const ViewOptions& options);
// Only the first few rows; empty if there are none.
std::string render_top_locks(const Profile& profile, const ViewOptions& options);
// The member "locks".
void write_locks(JsonWriter& json, const Profile& profile, const ViewOptions& options);

}  // namespace tally

#pragma once

#include <string>

#include "views/json_writer.h"
#include "views/view_options.h"

namespace tally {

// Who called each probed function. Both give nothing for other profiles.
std::string render_call_sites(const Profile& profile, const ViewOptions& options);
void write_call_sites(JsonWriter& json, const Profile& profile, const ViewOptions& options);

}  // namespace tally

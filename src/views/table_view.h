#pragma once

#include <string>

#include "profile/profile.h"
#include "views/text_table.h"
#include "views/view_options.h"

namespace tally {

// The most costly rows of `options.by`, without the header.
std::string render_table(const Profile& profile, const ViewOptions& options);

// The same columns, for these rows of a breakdown by `options.by`.
TextTable table_of_rows(const Profile& profile, const ViewOptions& options, const Breakdown& costs,
                        const std::vector<uint32_t>& rows);

// The functions, and then the regions or the heap if there are any.
std::string render_overview(const Profile& profile, const ViewOptions& options);

}  // namespace tally

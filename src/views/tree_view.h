#pragma once

#include <string>

#include "analysis/call_graph.h"
#include "profile/profile.h"
#include "views/text_table.h"
#include "views/view_options.h"

namespace tally {

// Each costly function between its callers and its callees.
std::string render_callers(const Profile& profile, const ViewOptions& options);

// One function of render_callers.
struct CallsTable {
  struct Row {
    FunctionId function;
    LocationId site;  // of a caller
  };

  TextTable table;
  std::vector<Row> rows;
};
CallsTable calls_around(const Profile& profile, const ViewOptions& options, const CallGraph& graph,
                        FunctionId function);

// The true calling contexts, top down, if the main event has stacks; otherwise render_callers.
// With `options.bottom_up`, each function's self cost as it divides among its callers.
std::string render_tree(const Profile& profile, const ViewOptions& options);

}  // namespace tally

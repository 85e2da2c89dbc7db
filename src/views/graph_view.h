#pragma once

#include <string>
#include <string_view>

#include "analysis/pruned_graph.h"
#include "profile/profile.h"

namespace tally {

struct GraphOptions {
  size_t event = 0;
  GraphLimits limits;
  std::string title;  // by default, what ran
  bool show_startup = false;
  bool show_symbols = false;
};

// The call graph in gperftools' style: a box for each function, with "self (%)" and, unless it is
// the same, "of inclusive (%)", and edges weighted by cost. `format` is "dot", or one that
// Graphviz's dot can write, such as "svg" or "pdf"; for those it throws if dot is missing.
std::string render_graph(const Profile& profile, const GraphOptions& options,
                         std::string_view format);

}  // namespace tally

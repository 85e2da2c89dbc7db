#pragma once

// The report as one web page, which needs no server and no network. The page's own code is in web/,
// and web/src/data.ts describes the data that is put into it here.

#include <string>
#include <vector>

#include "analysis/diff.h"
#include "analysis/ownership.h"
#include "profile/profile.h"
#include "views/diff_view.h"

namespace tally {

struct HtmlOptions {
  std::vector<std::string> events;  // as for choose_events
  std::vector<std::string> source_folders;
  OwnershipRules ownership;
  bool withholds_code = false;  // leaves out source text and assembly
  bool att_syntax = false;
  bool show_startup = false;
  bool show_symbols = false;
};

std::string render_html(const Profile& profile, const HtmlOptions& options);

std::string render_diff_html(const Diff& diff, const DiffViewOptions& view, bool withholds_code);

}  // namespace tally

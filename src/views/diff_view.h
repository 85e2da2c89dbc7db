#pragma once

#include <string>
#include <vector>

#include "analysis/data_diff.h"
#include "analysis/diff.h"
#include "analysis/ownership.h"
#include "analysis/part_diff.h"
#include "views/terminal.h"

namespace tally {

struct DiffViewOptions {
  bool passed() const;

  Both<std::string> names;  // of the files
  std::vector<Gate> gates;
  std::optional<PartDiff> parts;
  std::optional<DataDiff> data;
  std::optional<Grouping> data_by;   // if it was asked for; if not, a few objects are listed
  std::vector<size_t> events = {0};  // whose totals to show, as indexes into Diff::events
  Terminal terminal;
  size_t limit = 15;  // of functions, and of lines
  std::vector<std::string> source_folders;
  OwnershipRules ownership;
};

std::string render_diff_text(const Diff& diff, const DiffViewOptions& options);
std::string render_diff_markdown(const Diff& diff, const DiffViewOptions& options);
// Every function and line that changed, whatever the limit.
std::string render_diff_json(const Diff& diff, const DiffViewOptions& options);

// Such as "FAIL: instructions grew by 3.10%, from 1,000 to 1,031; the limit is 2%".
std::vector<std::string> describe_gates(const Diff& diff, const DiffViewOptions& options);
inline bool is_failure(const std::string& verdict) { return verdict.starts_with("FAIL"); }

}  // namespace tally

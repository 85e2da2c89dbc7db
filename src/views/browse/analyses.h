#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analysis/breakdown.h"
#include "analysis/call_graph.h"
#include "analysis/findings.h"
#include "analysis/function_tree.h"
#include "views/data_view.h"
#include "views/disassembly.h"
#include "views/listing.h"
#include "views/view_options.h"

namespace tally::browse {

// A tree, and which of its nodes show their children.
struct FoldedTree {
  FunctionTree tree;
  std::set<uint32_t> open;

  // Opens the way to the costliest nodes whose function is wanted, and returns the first.
  std::optional<uint32_t> reveal(const std::vector<bool>& wanted, size_t most);
};

// What the pages need of one profile. Each part is worked out when it is first asked for.
class Analyses {
public:
  Analyses(Profile profile, const ViewOptions& options)
      : profile_(std::move(profile)), options_(options) {}
  Analyses(const Analyses&) = delete;
  Analyses& operator=(const Analyses&) = delete;
  ~Analyses() = default;

  const Profile& profile() const { return profile_; }
  const Breakdown& costs_by(Grouping by);
  const std::vector<Finding>& findings(size_t event);
  const CallGraph& graph();
  const DataSelection& data();  // ranked by the main event
  FoldedTree& tree(size_t event, TreeDirection direction);
  const SourceLines& source(FileId file);
  std::vector<ListedInstruction> instructions(FunctionId function);

private:
  const Profile profile_;
  const ViewOptions& options_;
  std::map<Grouping, Breakdown> costs_;
  std::map<size_t, std::vector<Finding>> findings_;
  std::optional<CallGraph> graph_;
  std::map<size_t, DataSelection> data_;
  std::map<std::pair<size_t, TreeDirection>, FoldedTree> trees_;
  std::map<FileId, SourceLines> sources_;
  std::optional<Disassembler> disassembler_;
};

}  // namespace tally::browse

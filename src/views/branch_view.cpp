#include "views/branch_view.h"

#include "analysis/branches.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/names.h"

namespace tally {
namespace {

class BranchView {
public:
  BranchView(const Profile& profile, const ViewOptions& options)
      : profile_(profile), options_(options), branches_(branches_of(profile)) {
    for (const char* name : {"conditional_mispredictions", "indirect_mispredictions"}) {
      const std::optional<size_t> event = profile.find_event(name);
      if (!event) continue;
      mispredictions_.resize(profile.locations.size());
      for (size_t row = 0; row < profile.self_costs.size(); ++row) {
        mispredictions_[profile.self_costs.key(row).location.index] +=
            profile.self_costs.values(row)[*event];
      }
    }
  }

  std::string render() const {
    const auto if_conditional = [](const Branch& branch, uint64_t weight) {
      return branch.is_conditional ? weight : 0;
    };
    std::string text = section("The busiest conditional branches", 20, [&](const Branch& branch) {
      // Where they are asked for by name, those that never ran are of interest too.
      return if_conditional(branch, branch.executions() + (options_.is_restricted() ? 1 : 0));
    });
    text += section("Hot branches whose likely side is not the fall-through (loops aside)", 10,
                    [](const Branch& branch) {
                      return branch.is_against_layout() ? branch.taken - branch.not_taken : 0;
                    });
    text += section("The most mispredicted, in simulation", 10,
                    [&](const Branch& branch) { return mispredicted(branch); });
    text += section("Jumps with several targets", 5,
                    [](const Branch& branch) { return branch.is_conditional ? 0 : branch.taken; });
    return text.empty() ? "No branch ran.\n" : text.substr(1);
  }

private:
  using Cell = TextTable::Cell;

  uint64_t mispredicted(const Branch& branch) const {
    return mispredictions_.empty() ? 0 : mispredictions_[branch.from.index];
  }

  template <typename Weight>
  std::string section(std::string_view title, size_t usual_rows, Weight weight) const {
    std::vector<const Branch*> chosen;
    for (const Branch& branch : branches_) {
      if (weight(branch) > 0 && options_.shows(function_at(profile_, branch.from)) &&
          options_.shows(position_at(profile_, branch.from).file)) {
        chosen.push_back(&branch);
      }
    }
    if (chosen.empty()) return {};
    std::ranges::stable_sort(chosen, std::greater<>(),
                             [&](const Branch* row) { return weight(*row); });
    const size_t shown = std::min(chosen.size(), options_.limit_or(usual_rows));
    TextTable table({{"executions"},
                     {"taken"},
                     {"fall-through", false, 1},
                     {"mispredicted"},
                     {"branch", true},
                     {"to", true, 2, Cut::end},
                     {"function", true}},
                    24);
    for (size_t index = 0; index < shown; ++index) table.add_row(cells(*chosen[index]));
    if (shown < chosen.size())
      table.add_line("… and " + with_commas(chosen.size() - shown) + " more", Ink::faint);
    return "\n" + options_.terminal.paragraph(title, Ink::bold) + table.render(options_.terminal);
  }

  std::string place(LocationId location) const {
    const std::string line = line_label(profile_, position_at(profile_, location));
    return line.empty() ? fmt::format("{:#x}", profile_.locations[location].address) : line;
  }

  std::string targets(const Branch& branch) const {
    std::string text;
    for (size_t index = 0; index < std::min<size_t>(branch.targets.size(), 8); ++index) {
      const auto [location, count] = branch.targets[index];
      const Position to = position_at(profile_, location);
      const bool is_near =
          to.file && to.line != 0 && to.file == position_at(profile_, branch.from).file;
      text += index > 0 ? ", " : "";
      text += is_near ? fmt::format("line {}", to.line) : place(location);
      if (!branch.is_conditional)
        text += fmt::format(" ({})", format_probability(count, branch.taken));
    }
    return branch.goes_back ? text + " (back)" : text;
  }

  std::vector<Cell> cells(const Branch& branch) const {
    const auto probability = [&](uint64_t count) {
      const bool is_known = branch.is_conditional && branch.executions() > 0;
      return is_known ? Cell{format_probability(count, branch.executions())} : Cell{};
    };
    const uint64_t wrong = mispredicted(branch);
    return {count_cell(branch.executions()),
            probability(branch.taken),
            probability(branch.not_taken),
            mispredictions_.empty() ? Cell{} : Cell{format_probability(wrong, branch.executions())},
            {place(branch.from)},
            {targets(branch), Ink::faint},
            {function_label(profile_, function_at(profile_, branch.from), options_.show_symbols)}};
  }

  const Profile& profile_;
  const ViewOptions& options_;
  const std::vector<Branch> branches_;
  std::vector<uint64_t> mispredictions_;  // for each location; empty unless simulated
};

}  // namespace

std::string render_branches(const Profile& profile, const ViewOptions& options) {
  if (profile.branches.empty()) {
    fail("this profile has no branch counts; 'tally count' records them, for all threads together");
  }
  return BranchView(profile, options).render();
}

std::map<std::pair<FileId, uint32_t>, std::string> probabilities_by_line(const Profile& profile) {
  constexpr size_t longest = 14;
  std::map<std::pair<FileId, uint32_t>, std::string> lines;
  for (const Branch& branch : branches_of(profile)) {
    const Position position = position_at(profile, branch.from);
    if (!position.file || position.line == 0 || !branch.is_conditional || branch.executions() == 0)
      continue;
    std::string& text = lines[{position.file, position.line}];
    const std::string more = format_probability(branch.taken, branch.executions());
    if (text.ends_with("…")) continue;
    text += text.empty() ? more : text.size() + more.size() < longest ? " " + more : " …";
  }
  return lines;
}

}  // namespace tally

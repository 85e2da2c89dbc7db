#include "collect/probe/module_plan.h"

#include <algorithm>

#include "base/text.h"
#include "collect/probe/chosen_versions.h"
#include "collect/probe/special_functions.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/function_glob.h"

namespace tally {
namespace {

class ModulePlanner {
public:
  ModulePlanner(ModulePlan& plan, const ProbeSelection& selection)
      : plan_(plan),
        selection_(selection),
        debug_file_(find_debug_file(plan.file)),
        symbols_(code_symbols(plan.file, debug_file())),
        wanted_(selection.functions.begin(), selection.functions.end()),
        excluded_(selection.excluded.begin(), selection.excluded.end()) {}

  void choose_functions() {
    const auto names_module = [&](const std::string& glob) {
      const std::string& path = plan_.file.path();
      return matches_glob(glob, path) || matches_glob(glob, std::string(base_name(path)));
    };
    const bool is_chosen =
        selection_.modules.empty() || std::ranges::any_of(selection_.modules, names_module);
    for (const ElfSymbol& symbol : symbols_) {
      if (is_chosen) choose_if_matching(symbol);
      if (symbol.type != STT_GNU_IFUNC) choose_if_special(symbol);
    }
    for (const ElfSymbol& symbol : symbols_) exclude_if_matching(symbol);
  }

  void plan() {
    const char* const obstacle = obstacle_in_module(plan_.file, symbols_);
    for (auto& [entry, function] : chosen_) {
      if (!function.is_probed) function.name.clear();
      if (obstacle != nullptr) refuse(function, obstacle);
    }
    if (obstacle != nullptr) return;
    plan_patches(plan_, debug_file(), std::move(chosen_), ReturnAddressLoads::corrected);
    plan_.follows_loader = std::ranges::any_of(plan_.functions, [](const PatchedFunction& row) {
      return row.hook == uint32_t{meter::modules_changed};
    });
  }

private:
  const ElfFile* debug_file() const { return debug_file_ ? &*debug_file_ : nullptr; }

  void refuse(const PatchedFunction& function, std::string reason) {
    if (function.is_probed) plan_.refused.push_back({function.name, std::move(reason)});
  }

  bool is_excluded(const ElfSymbol& symbol) const {
    return std::ranges::any_of(excluded_,
                               [&](auto& pattern) { return pattern.matches_symbol(symbol.name); });
  }

  void choose_if_matching(const ElfSymbol& symbol) {
    bool matches = false;
    for (size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].matches_symbol(symbol.name)) matches = plan_.pattern_matches[index] = true;
    }
    if (!matches || is_excluded(symbol)) return;
    const PatchedFunction named{.name = short_name(symbol.name), .is_probed = true};

    const auto entry =
        symbol.type == STT_GNU_IFUNC ? chosen_version(plan_.file, symbol) : symbol.address;
    if (!entry) {
      refuse(named, "the loader chooses among its versions (IFUNC), which have names of their own");
    } else if (const char* obstacle = obstacle_by_name(symbol.name)) {
      refuse(named, obstacle);
    } else {
      PatchedFunction& function = chosen_[*entry];
      if (!function.is_probed) function.name = named.name;
      function.is_probed = true;
    }
  }

  void exclude_if_matching(const ElfSymbol& alias) {
    const auto chosen = chosen_.find(alias.address);
    if (chosen != chosen_.end() && is_excluded(alias)) chosen->second.is_probed = false;
  }

  void choose_if_special(const ElfSymbol& symbol) {
    if (const auto hook = hook_for(symbol.name, symbols_)) chosen_[symbol.address].hook = hook;
    if (depends_on_its_caller(symbol.name)) chosen_.try_emplace(symbol.address);
    if (symbol.name == "_Unwind_Backtrace") {
      chosen_[symbol.address].address_of_frame = address_of_symbol("_Unwind_GetIP", symbols_);
    }
  }

  ModulePlan& plan_;
  const ProbeSelection& selection_;
  std::optional<ElfFile> debug_file_;
  std::vector<ElfSymbol> symbols_;
  std::vector<FunctionGlob> wanted_;
  std::vector<FunctionGlob> excluded_;
  std::map<uint64_t, PatchedFunction> chosen_;  // by entry
};

}  // namespace

ModulePlan plan_module(ElfFile file, const ProbeSelection& selection) {
  ModulePlan plan{{std::move(file)}};
  plan.pattern_matches.resize(selection.functions.size());
  ModulePlanner planner(plan, selection);
  planner.choose_functions();
  planner.plan();
  return plan;
}

}  // namespace tally

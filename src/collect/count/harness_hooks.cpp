#include "collect/count/harness_hooks.h"

#include "base/error.h"
#include "symbols/debug_file.h"
#include "symbols/function_map.h"

namespace tally {

using recording::HarnessHook;

namespace {

// What follows "benchmark::State::" in a symbol. The old ABI's std::string is "Ss".
constexpr std::pair<std::string_view, HarnessHook> state_members[] = {
    {"C1El", HarnessHook::constructs},
    {"C2El", HarnessHook::constructs},
    {"C1ENSt", HarnessHook::constructs_named},
    {"C2ENSt", HarnessHook::constructs_named},
    {"C1ESs", HarnessHook::constructs_named},
    {"C2ESs", HarnessHook::constructs_named},
    {"16StartKeepRunningE", HarnessHook::starts_loop},
    {"17FinishKeepRunningE", HarnessHook::finishes_loop},
    {"11PauseTimingE", HarnessHook::pauses},
    {"12ResumeTimingE", HarnessHook::resumes},
    {"13SkipWithErrorE", HarnessHook::skips_with_error},
    {"15SkipWithMessageE", HarnessHook::skips},
};

HarnessHook hook_of_state_member(std::string_view symbol) {
  constexpr std::string_view scope = "_ZN9benchmark5State";
  if (!symbol.starts_with(scope)) return HarnessHook::none;
  for (const auto& [member, hook] : state_members) {
    if (symbol.substr(scope.size()).starts_with(member)) return hook;
  }
  return HarnessHook::none;
}

HarnessHook hook_of(std::string_view symbol, Harness harness) {
  if (symbol.find(".cold") != std::string_view::npos) return HarnessHook::none;
  symbol = symbol.substr(0, symbol.find('.'));
  if (harness == Harness::google_benchmark) return hook_of_state_member(symbol);
  if (harness == Harness::google_test) {
    // Not a lambda or a local class's function, which are "_ZZ".
    const bool is_body = symbol.starts_with("_ZN") && symbol.ends_with("8TestBodyEv");
    return is_body ? HarnessHook::test_body : HarnessHook::none;
  }
  if (symbol.ends_with('_')) symbol.remove_suffix(1);  // Fortran's
  const bool is_mark = symbol == "tally_region_begin" || symbol == "tally_region_end";
  return is_mark ? HarnessHook::marks_region : HarnessHook::none;
}

}  // namespace

std::map<uint64_t, HarnessHook> find_harness_hooks(const ElfFile& file, Harness harness) {
  std::map<uint64_t, HarnessHook> hooks;
  try {
    const std::optional<ElfFile> debug_file = find_debug_file(file);
    for (const ElfSymbol& symbol : code_symbols(file, debug_file ? &*debug_file : nullptr)) {
      if (const HarnessHook hook = hook_of(symbol.name, harness); hook != HarnessHook::none)
        hooks.emplace(symbol.address, hook);
    }
  } catch (const Error&) {
    return {};  // symbolizing reports the damage
  }
  return hooks;
}

}  // namespace tally

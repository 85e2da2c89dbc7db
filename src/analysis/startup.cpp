#include "analysis/startup.h"

#include "analysis/lookup.h"
#include "base/text.h"

namespace tally {
namespace {

bool has_startup_name(std::string_view name) {
  constexpr std::string_view names[] = {
      "_start",         "(below main)", "_dl_start_user", "start_thread",
      "clone",          "clone3",       "__clone",        "__clone3",
      "__GI___clone",   "thread_start", "__GI___clone3",  "execute_native_thread_routine",
      "runtime.goexit", "runtime.main"};
  constexpr std::string_view prefixes[] = {
      "__libc_start_",
      "std::thread::_State_impl",
      "gomp_thread_start",
      "std::rt::lang_start",
      "std::sys::backtrace::__rust_begin_short_backtrace",
      "std::sys_common::backtrace::__rust_begin_short_backtrace"};
  return std::ranges::find(names, name) != std::end(names) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// Stripped code of the libraries that start programs and threads.
bool is_nameless_system_code(const Profile& profile, const Function& function) {
  constexpr std::string_view libraries[] = {"libc.so", "ld-linux", "libstdc++.so", "libgomp.so"};
  const std::string_view module = base_name(path_of(profile, function.module));
  return function.symbol.empty() && function.name.starts_with(module) &&
         std::ranges::any_of(libraries, [&](auto library) { return module.starts_with(library); });
}

}  // namespace

std::vector<bool> startup_frames(const Profile& profile, const FunctionCosts& costs) {
  const size_t functions = profile.functions.size();
  std::vector<bool> startup(functions);
  if (costs.totals.empty()) return startup;
  const auto only_passes_on = [&](FunctionId function) {
    const uint64_t self = costs.self[function.index][0];
    return self <= costs.totals[0] / 100 && self <= costs.inclusive[function.index][0] / 10;
  };
  std::vector<std::pair<FunctionId, FunctionId>> calls;
  for (const Arc& arc : profile.arcs.keys()) {
    if (arc.site)
      calls.emplace_back(function_at(profile, arc.site), function_at(profile, arc.callee));
  }
  for (const StackNode& node : profile.stacks) {
    if (!node.caller) continue;
    calls.emplace_back(function_at(profile, profile.stacks[node.caller].location),
                       function_at(profile, node.location));
  }

  // Without symbols such frames are known by their place: around the library's start function, or
  // called by nothing but other start-up frames.
  std::vector<bool> candidates(functions);
  for (const Function& function : profile.functions) {
    const FunctionId id = profile.functions.id_of(function);
    startup[id.index] = has_startup_name(function.name) && only_passes_on(id);
    candidates[id.index] = is_nameless_system_code(profile, function) && only_passes_on(id);
  }
  for (const auto& [caller, callee] : calls) {
    if (startup[callee.index] && profile.functions[callee].name.starts_with("__libc_start_main") &&
        profile.functions[caller].symbol.empty() && only_passes_on(caller)) {
      startup[caller.index] = true;
    }
  }
  constexpr int deepest_nameless = 3;
  for (int depth = 0; depth < deepest_nameless; ++depth) {
    std::vector<bool> found = candidates;
    for (const auto& [caller, callee] : calls) {
      if (!startup[caller.index]) found[callee.index] = false;
    }
    for (size_t at = 0; at < functions; ++at) startup[at] = startup[at] || found[at];
  }
  return startup;
}

}  // namespace tally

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
      "__libc_start_", "std::rt::lang_start", "std::sys::backtrace::__rust_begin_short_backtrace",
      "std::sys_common::backtrace::__rust_begin_short_backtrace"};
  return std::ranges::find(names, name) != std::end(names) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// Stripped code of the C library or the loader.
bool is_nameless_system_code(const Profile& profile, const Function& function) {
  const std::string_view module = base_name(path_of(profile, function.module));
  return (module.starts_with("libc.so") || module.starts_with("ld-linux")) &&
         (function.name.starts_with(module) || function.name.starts_with("0x"));
}

}  // namespace

std::vector<bool> startup_frames(const Profile& profile, const FunctionCosts& costs) {
  std::vector<bool> startup(profile.functions.size());
  std::vector<bool> nameless(profile.functions.size());
  for (uint32_t index = 0; index < profile.functions.size(); ++index) {
    const Function& function = profile.functions[FunctionId{index}];
    bool only_passes_on = true;
    for (size_t event = 0; event < costs.totals.size(); ++event) {
      const uint64_t self = costs.self[index][event];
      only_passes_on &= self <= costs.totals[event] / 100;
    }
    if (!only_passes_on) continue;
    startup[index] = has_startup_name(function.name);
    nameless[index] = is_nameless_system_code(profile, function);
  }

  // Without symbols such frames are known by their place: at the root, above or below a named one,
  // or calling `main`.
  std::vector<bool> found = startup;
  const auto look_at_call = [&](FunctionId caller, FunctionId callee) {
    if (!callee) return;
    if (nameless[callee.index] && (!caller || found[caller.index])) found[callee.index] = true;
    if (!caller || !costs.ran(callee)) return;
    if (profile.functions[callee].name.starts_with("__libc_start_main") &&
        profile.functions[caller].symbol.empty()) {
      found[caller.index] = true;
    }
  };
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    look_at_call(function_at(profile, arc.site), function_at(profile, arc.callee));
  }
  for (const StackNode& node : profile.stacks) {
    const LocationId caller = node.caller ? profile.stacks[node.caller].location : LocationId{};
    look_at_call(function_at(profile, caller), function_at(profile, node.location));
  }
  return found;
}

}  // namespace tally

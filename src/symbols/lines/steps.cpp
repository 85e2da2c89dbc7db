#include "symbols/lines/steps.h"

#include <algorithm>

namespace tally {

void FunctionSteps::forget_line(SourcePoint point) {
  for (Step& step : steps) {
    if (step.point.file == point.file && step.point.line == point.line) step.point = {};
  }
}

Step::Kind kind_of_step(processor::Work work) {
  if (work == processor::Work::nop) return Step::Kind::nop;
  if (work == processor::Work::comparison) return Step::Kind::comparison;
  return work == processor::Work::second_branch ? Step::Kind::second_branch : Step::Kind::other;
}

bool is_resumed_body(std::string_view symbol) {
  return symbol.starts_with("_Z") && (symbol.ends_with(".actor") || symbol.ends_with(".resume"));
}

bool only_borrows_lines(std::string_view symbol) {
  constexpr std::string_view thunks_and_initialisers[] = {"_ZTh", "_ZTv",          "_ZTc",
                                                          "_ZTW", "_GLOBAL__sub_", "__tls_init"};
  const bool destroys_coroutine = symbol.ends_with(".destroy") || symbol.ends_with(".cleanup");
  const bool is_gfortrans_own = symbol.find("_MOD___") != std::string_view::npos;
  return destroys_coroutine || is_gfortrans_own ||
         std::ranges::any_of(thunks_and_initialisers,
                             [&](auto start) { return symbol.starts_with(start); });
}

bool never_returns(std::string_view callee) {
  constexpr std::string_view known[] = {"exit",          "_exit",         "abort",
                                        "longjmp",       "_longjmp",      "siglongjmp",
                                        "__assert_fail", "pthread_exit",  "__cxa_throw",
                                        "__cxa_rethrow", "_Unwind_Resume"};
  return std::ranges::find(known, callee) != std::end(known);
}

}  // namespace tally

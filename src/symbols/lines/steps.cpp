#include "symbols/lines/steps.h"

#include <algorithm>

namespace tally {

bool never_returns(std::string_view callee) {
  constexpr std::string_view known[] = {"exit",          "_exit",         "abort",
                                        "longjmp",       "_longjmp",      "siglongjmp",
                                        "__assert_fail", "pthread_exit",  "__cxa_throw",
                                        "__cxa_rethrow", "_Unwind_Resume"};
  return std::ranges::find(known, callee) != std::end(known);
}

}  // namespace tally

#include "runtime/probes/backtraces.h"

#include "runtime/probes/stubs.h"

namespace tally::meter {
namespace {

struct Visitor {
  _Unwind_Trace_Fn visit;
  void* argument;
  AddressOfFrame address_of;
  bool has_passed_own_frame = false;
};

// A stub unwinds in two steps, as stubs.S explains.
bool is_frame_of_stub(uintptr_t address) {
  const auto table = reinterpret_cast<uintptr_t>(tally_probe_return_addresses);
  return is_in_stub(address) || address - table < sizeof tally_probe_return_addresses;
}

_Unwind_Reason_Code visit_unless_ours(_Unwind_Context* frame, void* state) {
  auto& visitor = *static_cast<Visitor*>(state);
  if (is_frame_of_stub(visitor.address_of(frame))) return _URC_NO_REASON;
  if (visitor.has_passed_own_frame) return visitor.visit(frame, visitor.argument);
  visitor.has_passed_own_frame = true;
  return _URC_NO_REASON;
}

}  // namespace

_Unwind_Reason_Code backtrace_without_stubs(_Unwind_Trace_Fn visit, void* argument,
                                            BacktraceFunction original, AddressOfFrame address_of) {
  Visitor visitor{visit, argument, address_of};
  return original(visit_unless_ours, &visitor);
}

}  // namespace tally::meter

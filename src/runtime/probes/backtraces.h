#pragma once

#include <unwind.h>

#include <cstdint>

namespace tally::meter {

using BacktraceFunction = _Unwind_Reason_Code (*)(_Unwind_Trace_Fn, void*);
using AddressOfFrame = uintptr_t (*)(_Unwind_Context*);

// _Unwind_Backtrace, without the frames that probes add.
_Unwind_Reason_Code backtrace_without_stubs(_Unwind_Trace_Fn visit, void* argument,
                                            BacktraceFunction original, AddressOfFrame address_of);

}  // namespace tally::meter

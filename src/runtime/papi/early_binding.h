#pragma once

namespace tally::papi {

// Binds the program's calls of this library now. Left to the lazy binder, the first PAPI_stop would
// count some hundred instructions more than the next.
void bind_own_calls();

}  // namespace tally::papi

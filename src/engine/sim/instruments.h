#pragma once

#include "engine/translate/instrument.h"

namespace tally::engine {

// This one also emits the routines that its misses call.
Instrument& start_cache_instrument();
Instrument& predictor_instrument();

}  // namespace tally::engine

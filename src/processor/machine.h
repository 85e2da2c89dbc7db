#pragma once

#include <cstdint>

namespace tally::processor {

// The processors whose code tally can read, wherever it runs. Profiles store these numbers.
enum class Machine : uint8_t { x86_64, aarch64 };

}  // namespace tally::processor

#pragma once

namespace tally::meter {

// An environment for execve with which the new program loads this library too: the given one if
// it will do, or else a copy.
char** with_probe_library(char** environment);

}  // namespace tally::meter

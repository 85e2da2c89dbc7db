#pragma once

#include "engine/thread.h"

namespace tally::engine {

// Serves a Valgrind-style request: rax points at its code and arguments, and rdx takes the result.
// An unknown one leaves the default that the program put there.
void serve_client_request(Thread& thread);

}  // namespace tally::engine

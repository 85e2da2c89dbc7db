#pragma once

#include <csignal>

namespace tally::engine {

// The only handler that the kernel knows. It runs on the engine's signal stack, keeps the signal in
// the Thread with all others blocked, and steers the thread to the dispatcher, which delivers it.
// Translated code that is between two of the program's instructions is single-stepped to the next.
void catch_signal(int number, siginfo_t* info, void* context);

}  // namespace tally::engine

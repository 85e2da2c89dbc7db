#pragma once

// The program's signal dispositions. The kernel has the same ones, except that the engine's handler
// stands in for each of the program's.

#include "engine/thread.h"

namespace tally::engine {

constexpr uint64_t default_action = 0;
constexpr uint64_t ignore_action = 1;

void start_signals(Thread& thread);
int64_t emulate_sigaction(Thread& thread);

// Needs the EngineLock.
void set_action(Thread& thread, int number, const SignalAction& action);
// Leaves the signal to the kernel's default action.
void give_up_signal(int number);

// Exec keeps ignored signals ignored, but not those that the engine catches all the same.
void hand_over_ignored_faults(Thread& thread);
void catch_faults(Thread& thread);

}  // namespace tally::engine

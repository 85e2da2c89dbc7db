#pragma once

// What the engine does for a thread that has left the code cache by an exit.

#include "engine/thread.h"

namespace tally::engine {

// Returns true if the exit is now linked, and the thread is to go back in just as it came out.
// Otherwise the engine has done the exit's work, and the program's state is in the Thread.
bool handle_exit(Thread& thread);

// Counts the part of a trace that ran before a signal, and opens the frames that it lacks.
void finish_cut(Thread& thread);

}  // namespace tally::engine

#pragma once

// A build or a script runs the same programs over and over, and a short run is mostly translation.
// So the second process of a program saves its translations as it ends, and later ones start with
// them. They are for fixed addresses, so all but the first run without address randomisation.

#include "engine/thread.h"

namespace tally::engine {

// What one engine tells the next.
struct Repetition {
  uint32_t program = 0;  // in Session::programs, plus one; 0 unless it has run before
  uint32_t was_randomised = 0;
};

// Before an exec of the program in this file.
Repetition prepare_repetition(int file);
// After it, in whichever engine goes on.
void restore_randomisation(Repetition repetition);

// These two need the EngineLock. The first is called once the code cache has its place, and its log
// continues that of the saved translations, if any fit.
Log create_first_log(Repetition repetition);
// Starts the code cache, with those translations.
void start_translations();

// At an exit or an exec. It saves only if this run has added much.
void save_translations(const Thread& thread);

}  // namespace tally::engine

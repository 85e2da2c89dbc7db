#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"
#include "views/terminal.h"

namespace tally {

// "count of xz -3 file, 1.20 s, 2 threads".
std::string describe_runs(const Profile& profile);

// "exited with status 3" or "was killed by SIGSEGV (Segmentation fault)"; empty if unknown.
std::string describe_ending(const Run& run);

// "exact", or "sampled, inclusive estimated".
std::string describe_accuracy(const Event& event);

// The notes of all runs, each once.
std::vector<std::string> distinct_notes(const Profile& profile);

// What every text view starts with: what ran, each event's total and accuracy, and the notes.
std::string render_header(const Profile& profile, const std::vector<size_t>& events,
                          const Terminal& terminal);

}  // namespace tally

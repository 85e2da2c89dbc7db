#pragma once

#include <climits>

namespace tally::compiled {

// The environment variable PROFOPTS.
struct Profopts {
  bool saves;
  bool announces;         // msg
  bool merges;            // merge
  bool names_process;     // pid
  char folder[PATH_MAX];  // dir
  char file[PATH_MAX];

  // Warns of each option that it does not know, and goes on.
  void read(const char* text);
};

}  // namespace tally::compiled

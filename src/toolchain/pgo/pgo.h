#pragma once

// The feedback loop: build, train, build again with the profile, and measure the gain.

#include <cstdint>
#include <string>
#include <vector>

#include "base/warnings.h"

namespace tally {

// The commands are for the shell.
struct PgoOptions {
  std::string build;
  std::string clean;  // may be empty
  std::vector<std::string> train;
  std::string evaluate;  // may be empty
  std::string method = "instrument";
  std::string compiler;  // "gcc", "clang", or empty to find out
  std::string folder = "tally-pgo";
  uint64_t rounds = 10;
  bool viewable = true;
  WarningHandler warn;
  std::function<void(const std::string&)> announce;  // each step, as it begins
  std::function<void(const std::string&)> show;      // each part of the result
};

void run_pgo_loop(const PgoOptions& options);

}  // namespace tally

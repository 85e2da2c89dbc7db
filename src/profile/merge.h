#pragma once

#include <memory>
#include <string>

#include "base/warnings.h"
#include "profile/profile.h"

namespace tally {

struct MergeOptions {
  // Accepts other programs, builds and settings. The code of different builds stays apart.
  bool force = false;
};

// Makes one profile of many, holding one input at a time.
//
// Inputs with the same events are of one kind, and are summed. Different kinds are joined: their
// events stand side by side, and whatever several kinds measured is taken from one, with a note.
// A sum of several ranks, or of very many runs, has no threads or timeline, so that it does not
// grow with their number. The inputs' `rank_spreads` are combined instead.
class Merger {
public:
  explicit Merger(
      MergeOptions options = {}, WarningHandler warn = [](const std::string&) {});
  ~Merger();

  // Throws, with the reason, if the profile cannot be merged with the earlier ones.
  void add(const std::string& name, Profile profile);
  // Call it once. A single input comes back unchanged.
  Profile finish();

private:
  struct State;
  std::unique_ptr<State> state_;
};

// The rank of all of a profile's runs, if they share one.
std::optional<uint32_t> sole_rank(const Profile& profile);

}  // namespace tally

#pragma once

// The laws that the figures of every profile obey. Each is checked for each event. One more,
// that no sum wraps, is not checked but enforced: see profile/sum_limit.h.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

enum class Law : uint8_t {
  // Self costs add up to the total by function, line, file, module, thread, process and rank,
  // and so do the costs of data.
  rows_add_up,
  // The calls of a function cost what it spends itself plus what its own calls cost. A cycle of
  // recursive functions counts as one, and a function that nothing calls is a root. So every cost
  // has a caller or a root.
  arcs_add_up,
  // The calls of a recursive function cost at least its self cost, and at most its whole cycle's.
  recursion_counts_once,
  // The stacks that end in a function cost what it spends itself.
  stacks_add_up,
  // The stacks through a call of one function by another cost what the arcs of that call do.
  stacks_match_arcs,
  // And so at each site: a caller's frame stands at its call instruction.
  calls_stand_at_their_sites,
};

// All the failures of one law in one event.
struct Breach {
  Law law = Law::rows_add_up;
  size_t event = 0;
  size_t places = 0;
  // The place where the two figures that should be equal are furthest apart.
  std::string subject;
  uint64_t expected = 0;
  uint64_t found = 0;
};

// `quick` costs about as much as one table. `thorough` also makes each breakdown, and checks each
// thread by itself.
enum class Scrutiny : uint8_t { quick, thorough };

// Takes a symbolized profile. Of inclusive costs that are labelled as estimates, it asks only that
// they add up but for rounding.
std::vector<Breach> find_breaches(const Profile& profile, Scrutiny scrutiny);

// One line, with both figures.
std::string describe(const Profile& profile, const Breach& breach);

// If the profile breaks a law, gives it a note, and labels the figures that are affected as
// estimates. Returns whether it broke any.
bool admit_breaches(Profile& profile);

// If $TALLY_BREACH_LOG names a file, checks thoroughly and appends a line to it for each breach.
// That is how the tests hold every profile to the laws.
void audit(std::string_view name, const Profile& profile);

}  // namespace tally

#pragma once

#include <string>
#include <vector>

#include "base/process.h"
#include "collect/perf/event_choice.h"
#include "collect/probe/module_plan.h"
#include "profile/profile.h"

namespace tally {

struct ProbeRequest {
  std::vector<std::string> command;
  ProbeSelection selection;
  std::vector<EventRecipe> events;  // from events_for_scopes
};

struct ProbeResult {
  Profile profile;  // symbolized
  ExitStatus status;
  std::vector<std::string> warnings;
};

ProbeResult collect_probes(const ProbeRequest& request);

}  // namespace tally

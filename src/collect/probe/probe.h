#pragma once

#include <string>
#include <vector>

#include "base/process.h"
#include "collect/perf/event_choice.h"
#include "collect/probe/module_plan.h"
#include "profile/profile.h"
#include "symbols/naming.h"

namespace tally {

struct ProbeRequest {
  std::vector<std::string> command;
  ProbeSelection selection;
  std::vector<EventRecipe> events;  // from events_for_scopes
};

struct ProbeResult {
  Profile profile;
  ExitStatus status;
  std::vector<std::string> warnings;
  Naming naming;
};

ProbeResult collect_probes(const ProbeRequest& request);

}  // namespace tally

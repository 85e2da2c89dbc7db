#pragma once

#include <string>
#include <vector>

#include "collect/collected.h"
#include "collect/perf/event_choice.h"
#include "collect/probe/module_plan.h"

namespace tally {

struct ProbeRequest {
  std::vector<std::string> command;
  ProbeSelection selection;
  std::vector<EventGroup> events;  // from events_for_scopes
};

Collected collect_probes(const ProbeRequest& request);

}  // namespace tally

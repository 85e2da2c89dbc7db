#include "collect/probe/probe.h"

#include <algorithm>

#include "analysis/lookup.h"
#include "base/error.h"
#include "base/shell_words.h"
#include "cli/commands.h"
#include "cli/recording.h"
#include "collect/meter/measurements.h"

namespace tally {

int run_probe(const Arguments& arguments) {
  ProbeRequest request;
  std::vector<std::string> event_lists;
  Options options("probe", "Measure each call of chosen functions, in an unmodified program.");
  options.value("-f,--function", request.selection.functions, "GLOB",
                "Functions to probe, by name or symbol; may be repeated");
  options.value("-x,--exclude", request.selection.excluded, "GLOB", "Functions to leave alone");
  options.value("-m,--module", request.selection.modules, "GLOB",
                "Look only in these programs and libraries");
  options.value("-e,--event", event_lists, "EVENT,...", "Events to count besides the wall time");
  Recording recording("probe", options);
  options.program(request.command);
  options.parse(arguments);
  if (request.selection.functions.empty()) fail("no function given: name some with -f GLOB");

  EventChoice events = choose_countable(parse_event_lists(event_lists));
  const EventChoice fitting = events_for_scopes(events.events());
  request.events = fitting.groups;
  events.missing.insert(events.missing.end(), fitting.missing.begin(), fitting.missing.end());
  recording.start(request.command);
  Collected result = collect_probes(request);
  events.note_counting_mode(*result.profile.runs.begin());
  const auto missing = events.explain_missing(command_line(request.command));
  result.warnings.insert(result.warnings.begin(), missing.begin(), missing.end());
  recording.finish(std::move(result));
}

}  // namespace tally

#include "compat/pprof/pprof.h"

#include <unistd.h>

#include "analysis/events.h"
#include "analysis/heap_sites.h"
#include "base/error.h"
#include "base/installation.h"
#include "base/messages.h"
#include "compat/pprof/reports.h"
#include "compat/pprof/stack_sum.h"
#include "formats/callgrind/writer.h"
#include "formats/stacks/stack_formats.h"
#include "profile/fractions.h"
#include "views/graph_view.h"

namespace tally {
namespace {

using PprofOutput = PprofRequest::Output;

// pprof counts samples. Where their weights differ by design, they would mislead.
size_t pprof_event(const Profile& profile, const PprofRequest& request) {
  if (profile.events.empty()) fail("{}: this profile has no costs", request.profiles[0]);
  if (!request.heap_event.empty()) return event_named(profile, request.heap_event);
  if (shows_live_bytes(profile)) return choose_events(profile, {})[0];
  const bool is_plain_time = profile.events.size() == 2 && profile.events[0].unit == "nanoseconds";
  return is_plain_time ? profile.find_event("samples").value_or(0) : 0;
}

void write_pprof_answer(const PprofRequest& request, const Profile& sum, int64_t whole_total,
                        const ByteSink& out) {
  switch (request.output) {
    case PprofOutput::list:
    case PprofOutput::disasm:
      if (!request.routines) break;
      return out(request.output == PprofOutput::list ? pprof_source_listing(sum, *request.routines)
                                                     : pprof_disassembly(sum, *request.routines));
    case PprofOutput::collapsed:
      return write_folded(sum, {}, out);
    case PprofOutput::callgrind:
      return write_callgrind(sum, {}, out);
    case PprofOutput::graph:
      return out(
          render_graph(sum,
                       {.limits = request.limits,
                        .title = request.program.empty() ? request.profiles[0] : request.program,
                        .show_startup = true},
                       request.graph_format));
    default:
      break;
  }
  out(pprof_table(sum, whole_total, request.sort_by_cumulative));
}

void answer_pprof(const PprofRequest& request, const ByteSink& out) {
  if (request.output == PprofOutput::help) return out(pprof_help());
  if (request.output == PprofOutput::version)
    return out(fmt::format("pprof (tally) {}\n", version()));

  const LoadOptions options{.binary = request.program, .warn = print_warning};
  Profile profile = load_profiles(request.profiles, options);
  Profile base = request.base.empty() ? Profile() : load_profile(request.base, options);
  match_fractions(request.profiles[0], profile, base);
  match_fractions(request.base, base, profile);
  const size_t index = pprof_event(profile, request);
  const Event event = profile.events[index];
  StackSum sum(request, profile, event);
  sum.add(std::move(profile), index, false);
  if (!request.base.empty()) {
    const auto same = base.find_event(event.name);
    if (!same) fail("{}: the base has no {} to subtract", request.base, event.name);
    sum.add(std::move(base), *same, true);
  }
  const bool is_listing =
      request.output == PprofOutput::list || request.output == PprofOutput::disasm;
  const Profile costs = sum.finish(request.output == PprofOutput::text || is_listing);
  if (costs.events[0].inclusive_is_estimated) warn("cumulative costs are estimated from call arcs");
  write_pprof_answer(request, costs, sum.whole_total(), out);
}

}  // namespace

int pprof_main(const std::vector<std::string>& arguments) {
  const PprofRequest request = parse_pprof_request(arguments);
  const bool is_binary = request.graph_format == "pdf" || request.graph_format == "gif";
  if (request.output == PprofOutput::graph && is_binary && isatty(STDOUT_FILENO) != 0) {
    fail("--{0} writes to standard output; add '> graph.{0}'", request.graph_format);
  }
  stream_output("-", [&](const ByteSink& out) { answer_pprof(request, out); });
  return 0;
}

}  // namespace tally

#include "views/call_site_view.h"

#include "analysis/call_sites.h"
#include "analysis/lookup.h"
#include "profile/markers.h"
#include "profile/numbers.h"
#include "views/cost_cells.h"
#include "views/names.h"

namespace tally {
namespace {

std::vector<CallSite> shown_call_sites(const Profile& profile, const ViewOptions& options) {
  if (profile.call_sites.empty() || profile.events.empty()) return {};
  std::vector<CallSite> sites =
      call_sites_of(profile, Ownership(profile, options.ownership), options.main_event());
  std::erase_if(sites, [&](const CallSite& site) { return !options.shows(site.callee); });
  return sites;
}

}  // namespace

std::string render_call_sites(const Profile& profile, const ViewOptions& options) {
  const std::vector<CallSite> sites = shown_call_sites(profile, options);
  if (sites.empty()) return {};
  const size_t event = options.main_event();
  const uint64_t total = profile.totals()[event];
  const size_t shown = std::min(sites.size(), options.limit_or(30));
  const auto label = [&](FunctionId id) {
    return id ? function_label(profile, id, options.show_symbols) : std::string(unknown_marker);
  };
  TextTable table({{"inclusive"},
                   {"%", false, 2},
                   {"calls"},
                   {"function", true},
                   {"called by", true},
                   {"at", true, 1}});
  for (const CallSite& site : std::span(sites).first(shown)) {
    table.add_row({cost_cell(site.inclusive[event], profile.events[event]),
                   share_cell(site.inclusive[event], total),
                   count_cell(site.calls),
                   {label(site.callee)},
                   {label(site.caller)},
                   {line_label(profile, {{}, site.file, site.line}), Ink::faint}});
  }
  if (shown < sites.size())
    table.add_line("… and " + counted(sites.size() - shown, "more call site"), Ink::faint);
  return "\n" + table.render(options.terminal);
}

void write_call_sites(JsonWriter& json, const Profile& profile, const ViewOptions& options) {
  if (profile.call_sites.empty()) return;
  json.key("call_sites").begin_array();
  for (const CallSite& site : shown_call_sites(profile, options)) {
    json.begin_object().key("caller");
    json.string_or_null(site.caller ? profile.functions[site.caller].name : "");
    json.key("callee").string(profile.functions[site.callee].name);
    json.key("file").string_or_null(path_of(profile, site.file));
    json.key("line").number_or_null(site.line).key("calls").number(site.calls);
    json.key("inclusive").begin_object();
    for (size_t event = 0; event < site.inclusive.size(); ++event)
      json.key(profile.events[event].name).number(site.inclusive[event]);
    json.end_object().end_object();
  }
  json.end_array();
}

}  // namespace tally

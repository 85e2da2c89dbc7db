#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "views/header.h"
#include "views/json_view.h"
#include "views/table_view.h"

namespace tally {

int run_report(const Arguments& arguments) {
  std::vector<std::string> files;
  std::string by = "function";
  bool json = false;
  uint64_t limit = 30;
  Options options("report", "Show where a profile's costs are.");
  options.value("files", files, "FILE...", "The profiles (default: the newest here)");
  options.choice("--by", by, grouping_names(), "What a row of the table is");
  options.value("-n,--limit", limit, "N", "How many rows to show; 0 for all");
  options.flag("--json", json, "Print JSON");
  Reading reading(options);
  options.parse(arguments);

  const Profile profile = reading.load(files);
  ViewOptions view{Terminal::on(STDOUT_FILENO), reading.events(profile)};
  view.by =
      static_cast<Grouping>(std::ranges::find(grouping_names(), by) - grouping_names().begin());
  if (limit != 0) view.limit = limit;
  write_output("-", json ? render_json(profile, view)
                         : render_header(profile, view.events, view.terminal) + "\n" +
                               render_table(profile, view));
  return 0;
}

}  // namespace tally

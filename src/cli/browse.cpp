#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "views/browse/browser.h"
#include "views/browse/screen.h"

namespace tally {

int run_browse(const Arguments& arguments) {
  Options options("browse", "Move through a profile in the terminal. '?' lists the keys.");
  Reading reading(options);
  std::vector<std::string> files;
  ViewOptions view;
  options.value("files", files, "FILE...", "The profiles (default: the newest here)");
  add_listing_options(options, view);
  options.parse(arguments);
  browse::Screen::check_terminal();

  const bool own_code = reading.leave_own_code_to_caller();
  Profile profile = reading.load(files, true);
  if (profile.events.empty()) fail("this profile has no events");
  view.events = reading.events(profile);
  view.ownership = reading.ownership();
  browse::run_browser(std::move(profile), std::move(view), own_code);
  return 0;
}

}  // namespace tally

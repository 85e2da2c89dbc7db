#include "analysis/laws.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "formats/formats.h"

namespace tally {

int run_check(const Arguments& arguments) {
  std::vector<std::string> files;
  LoadOptions load;
  Options options("check", "Check that the figures of each profile agree with each other.");
  options.value("files", files, "FILE...", "The profiles (default: the newest here)");
  options.value("--binary", load.binary, "PROGRAM", "The program or its debug file, for names");
  options.parse(arguments);
  if (files.empty()) files.push_back(newest_profile());

  int status = 0;
  for (const std::string& file : files) {
    const Profile profile = load_profile(file, load);
    for (const Breach& breach : find_breaches(profile, Scrutiny::thorough)) {
      write_output("-", printable(file + ": " + describe(profile, breach)) + "\n");
      status = 1;
    }
  }
  return status;
}

}  // namespace tally

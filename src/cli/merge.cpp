#include "base/file.h"
#include "base/messages.h"
#include "cli/commands.h"
#include "formats/formats.h"
#include "profile/run_files.h"
#include "profile/tally_file.h"
#include "views/progress.h"

namespace tally {

int run_merge(const Arguments& arguments) {
  std::vector<std::string> files;
  std::string output;
  LoadOptions load{.warn = print_warning};
  Options options("merge", "Sum runs or ranks, and join different kinds of profile of one build.");
  options.value("files", files, "FILE...", "The profiles, or folders of them");
  options.value("-o,--output", output, "FILE", "The profile to write");
  options.value("--binary", load.binary, "PROGRAM", "The program or its debug file, for names");
  options.flag("--force", load.merge.force, "Accept different programs, builds and settings");
  options.parse(arguments);
  if (files.empty()) fail("no profiles given (see 'tally merge --help')");
  if (output.empty()) fail("no output given: name one with -o");
  if (output != "-") check_writable(output);

  Progress progress("reading");
  load.on_progress = [&](const std::string& activity) { progress.describe(activity); };
  const Profile merged = load_profiles(files, load);
  check_spares_code(output, merged);
  write_output(output, encode_profile(merged));
  return 0;
}

}  // namespace tally

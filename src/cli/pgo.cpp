#include "toolchain/pgo/pgo.h"

#include "base/error.h"
#include "base/file.h"
#include "base/messages.h"
#include "cli/commands.h"

namespace tally {

int run_pgo(const Arguments& arguments) {
  PgoOptions pgo{.warn = print_warning,
                 .announce = print_message,
                 .show = [](const std::string& text) { write_output("-", text); }};
  Options options("pgo",
                  "Build, train, and build again with the profile. The build gets its flags in "
                  "CFLAGS, CXXFLAGS, FFLAGS and LDFLAGS.");
  options.value("--build", pgo.build, "COMMAND", "Builds the project, such as 'make'");
  options.value("--train", pgo.train, "COMMAND", "Runs it on typical input; may be repeated");
  options.value("--evaluate", pgo.evaluate, "COMMAND", "Runs it on other input, to compare");
  options.value("--clean", pgo.clean, "COMMAND", "Runs before each build");
  options.choice("--method", pgo.method, {"instrument", "count"},
                 "Train an instrumented build (default), or count the plain one");
  options.choice("--compiler", pgo.compiler, {"gcc", "clang"}, "Default: that of the plain build");
  options.value("--rounds", pgo.rounds, "N", "Pairs of timed runs (default: 10)");
  options.yes_or_no("--viewable", pgo.viewable,
                    "With clang, train a coverage build too, for 'tally report' (default: yes)");
  options.value("-o,--output", pgo.folder, "FOLDER", "For profile and flags (default: tally-pgo)");
  options.parse(arguments);
  if (pgo.build.empty()) fail("no --build command given (see 'tally pgo --help')");
  if (pgo.train.empty()) fail("no --train command given (see 'tally pgo --help')");
  if (pgo.rounds < 2) fail("--rounds must be at least 2, to measure the noise");
  run_pgo_loop(pgo);
  return 0;
}

}  // namespace tally

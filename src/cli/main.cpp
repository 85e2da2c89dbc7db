#include <exception>
#include <new>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/text.h"
#include "cli/commands.h"
#include "compat/gprof/gprof.h"
#include "compat/lprof/lprof.h"
#include "compat/pprof/pprof.h"
#include "compat/valgrind/valgrind.h"
#include "symbols/debuginfod.h"

namespace tally {
namespace {

// The exit status of tally's own failure. A recording command's must differ from the program's.
enum FailureStatus { reading = 2, recording = 125 };

struct Command {
  std::string_view name;
  int (*run)(const Arguments&);
  FailureStatus failure;
  std::string_view summary;
};

const std::vector<Command>& commands() {
  static const std::vector<Command> table = {
      // Record
      {"count", run_count, recording, "Count every instruction, line, branch and call, exactly"},
      {"sim", run_sim, recording, "Count, and simulate the caches and branch predictor"},
      {"heap", run_heap, recording, "Record who allocates, what makes the peak, and what leaks"},
      {"snapshot", run_snapshot, reading,
       "Save the profile so far of a program that keeps running"},
      {"bench", run_bench, recording, "Count one iteration of each benchmark, test or region"},
      {"sample", run_sample, recording, "Sample where time goes, with whole stacks"},
      {"profile", run_profile, recording, "Run twice, and join time with counts and misses"},
      {"stat", run_stat, recording, "Count events, in all and in the program's marked regions"},
      {"probe", run_probe, recording, "Measure each call of chosen functions"},

      // Compile
      {"cc", run_cc, reading, "Compile C, with -ql for line counts or -pg for a call graph"},
      {"c++", run_cxx, reading, "The same for C++"},
      {"fc", run_fc, reading, "The same for Fortran"},
      {"pgo", run_pgo, reading, "Build, train, rebuild with the profile, and say what it gained"},

      // Read
      {"report", run_report, reading, "Show where the costs in a profile are"},
      {"browse", run_browse, reading, "Move through a profile in the terminal"},
      {"merge", run_merge, reading, "Sum runs or ranks, and join different kinds of profile"},
      {"diff", run_diff, reading, "Show what changed between two profiles, and gate on it"},
      {"export", run_export, reading, "Write a profile in another tool's format"},
      {"check", run_check, reading, "Check that a profile's figures agree with each other"},

      // Stand in for older tools
      {"gprof", gprof_main, reading, "Print the flat profile and call graph of a gmon.out"},
      {"lprof", lprof_main, reading, "List a program's source with each line's count"},
      {"pprof", pprof_main, reading,
       "Show a profile with the flags and output of gperftools' pprof"},
      {"valgrind", valgrind_main, recording,
       "Run a program as Callgrind, Cachegrind or Massif would"},
  };
  return table;
}

const Command* find_command(std::string_view name) {
  for (const Command& command : commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

std::string usage() {
  std::string text = "Usage: tally COMMAND [OPTION...]\n\n";
  for (const Command& command : commands()) {
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  return text + "\n'tally COMMAND --help' lists a command's options.\n";
}

int run_without_command(const Arguments& words) {
  if (words.empty()) fail("no command given (see 'tally --help')");
  if (words[0] == "--version") {
    write_output("-", fmt::format("tally {}\n", version()));
  } else if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    write_output("-", usage());
  } else {
    fail("{}: no such command (see 'tally --help')", words[0]);
  }
  return 0;
}

int run(std::string_view invoked_as, Arguments words) {
  // A link named after a command, such as lprof, runs that command.
  const Command* command = find_command(base_name(invoked_as));
  if (command == nullptr && !words.empty()) {
    command = find_command(words[0]);
    if (command != nullptr) words.erase(words.begin());
  }
  report_downloads_to(print_message);
  try {
    return command != nullptr ? command->run(words) : run_without_command(words);
  } catch (const LaunchError& error) {
    print_message(error.what());
    return error.status();
  } catch (const std::bad_alloc&) {
    print_message("out of memory");
  } catch (const std::exception& error) {
    print_message(error.what());
  }
  return command != nullptr ? command->failure : reading;
}

}  // namespace
}  // namespace tally

int main(int argc, char** argv) { return tally::run(argv[0], {argv + 1, argv + argc}); }

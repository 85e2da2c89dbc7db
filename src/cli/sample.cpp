#include "cli/commands.h"
#include "cli/recording.h"
#include "collect/perf/proc_files.h"
#include "collect/sample/sampler.h"

namespace tally {
namespace {

void add_sampling_options(Options& options, SampleOptions& settings) {
  options.value("-p,--pid", settings.process, "PID",
                "Sample a running process, and leave it running");
  options.flag("-a,--all", settings.whole_system, "Sample the whole system, with kernel stacks");
  options.value("--cgroup", settings.cgroup, "CGROUP", "Limit -a to a cgroup and those below it");
  options.value("-d,--duration", settings.duration, "SECONDS", "Stop sampling after this long");
  options.value("-F,--frequency", settings.frequency, "HZ", "Samples a second (default 999)");
  options.value("-e,--event", settings.event, "EVENT", "Sample this in place of the CPU clock");
  options.value("-c,--period", settings.period, "N", "Take a sample every N events");
  options.flag("--wall", settings.wall, "Also sample where threads wait");
  options.flag("--kernel", settings.kernel_stacks, "Unwind and name the kernel's frames too");
  options.flag("--all-lines", settings.all_lines,
               "Read system libraries' lines even after a short run");
  options.value("--stack-size", settings.stack_copy, "BYTES",
                "How much stack the kernel copies (default and most 65528)");
}

// What the profile is named after, if not a command that tally starts.
std::string subject_name(const SampleOptions& settings) {
  if (settings.whole_system) return "system";
  return settings.process != 0 ? name_of_attached(settings.process) : "";
}

}  // namespace

int run_sample(const Arguments& arguments) {
  Options options("sample", "Show where time goes, with whole stacks.");
  Recording recording("sample", options);
  SampleOptions settings{.all_lines = false};
  std::string method;
  add_sampling_options(options, settings);
  options.choice("--sampler", method, {"auto", "perf", "ptrace"},
                 "By default perf events, and ptrace where they are denied");
  options.program(settings.command);
  options.parse(arguments);
  if (options.given("--pid") && settings.process == 0) check_attachable(0);
  if (method == "perf") settings.method = SampleOptions::Method::perf;
  if (method == "ptrace") settings.method = SampleOptions::Method::ptrace;
  settings.kernel_stacks |= settings.whole_system;

  recording.start(settings.command, subject_name(settings));
  recording.finish(sample(settings));
}

}  // namespace tally

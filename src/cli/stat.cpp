#include "collect/stat/stat.h"

#include <cerrno>

#include "analysis/lookup.h"
#include "base/error.h"
#include "base/file.h"
#include "base/messages.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/recording.h"
#include "collect/perf/proc_files.h"
#include "profile/numbers.h"

namespace tally {
namespace {

constexpr const char* default_stat_events =
    "task-clock,page-faults,context-switches,cpu-migrations,{cycles,instructions},"
    "{branches,branch-misses},{cache-references,cache-misses}";

std::string list_countable_events() {
  if (!perf_events_are_allowed()) fail("no event can be counted: {}", explain_perf_refusal(errno));
  std::string text;
  for (const auto& names : {generic_event_names(), preset_event_names(), native_event_names()}) {
    for (const std::string& name : names) {
      const std::optional<EventRecipe> recipe = find_event_recipe(name);
      if (recipe && choose_countable({{*recipe}}).missing.empty()) text += name + "\n";
    }
  }
  if (!choose_countable({{parse_event("instructions")}}).missing.empty()) {
    print_message(
        "this machine has no hardware counters; 'tally sim' counts instructions, cache misses and "
        "mispredictions without them");
  }
  return text;
}

Nanoseconds checked_seconds(std::string_view option, double seconds) {
  if (!(seconds >= 0.001 && seconds <= 1e9)) fail("{} takes seconds, at least 0.001", option);
  return std::chrono::duration_cast<Nanoseconds>(std::chrono::duration<double>(seconds));
}

// A line for each interval, with whole numbers so that other programs can read it.
class IntervalPrinter {
public:
  explicit IntervalPrinter(std::vector<EventRecipe> events) : events_(std::move(events)) {}

  void operator()(Nanoseconds elapsed, const std::vector<EventCount>& counts) {
    std::string heading = fmt::format("{:>10}", "seconds");
    std::string line = fmt::format("{:10.3f}", std::chrono::duration<double>(elapsed).count());
    for (size_t index = 0; index < events_.size(); ++index) {
      const EventCount& count = counts[index];
      const std::string name = events_[index].name + (events_[index].is_time() ? "_ns" : "");
      const size_t width = std::max<size_t>(name.size(), 12) + 2;
      const std::string value = (count.is_scaled() ? "~" : "") + std::to_string(count.scaled());
      heading += fmt::format("{:>{}}", name, width);
      line += fmt::format("{:>{}}", count.is_unknown() ? "-" : value, width);
    }
    if (!std::exchange(has_heading_, true)) line = heading + "\n" + line;
    print_aside(line + "\n");
  }

private:
  std::vector<EventRecipe> events_;
  bool has_heading_ = false;
};

// Of the default events, those that the machine lacks are worth a note but no warning.
void add_stat_notes(Collected& result, const StatRequest& request, bool events_were_chosen) {
  Run& run = *result.profile.runs.begin();
  const auto missing = request.events.explain_missing(command_line(run.command));
  const bool is_worth_warning = events_were_chosen || request.events.groups.empty();
  std::vector<std::string>& place = is_worth_warning ? result.warnings : run.notes;
  place.insert(place.end(), missing.begin(), missing.end());
  request.events.note_counting_mode(run);
}

}  // namespace

int run_stat(const Arguments& arguments) {
  StatRequest request;
  std::vector<std::string> event_lists;
  uint64_t process = 0;
  double interval = 0;
  double duration = 0;
  bool list = false;
  Options options("stat", "Count events over a program's threads and children, and its regions.");
  options.value("-e,--event", event_lists, "EVENT,...",
                "What to count; {A,B} keeps events on the hardware together");
  options.value("-r,--repeat", request.runs, "RUNS",
                "Run this often; give the mean and the spread");
  options.value("-p,--pid", process, "PID", "Count a running process, until it ends or Ctrl-C");
  options.value("-d,--duration", duration, "SECONDS", "With -p, stop after this long");
  options.value("--interval", interval, "SECONDS", "Also print the counts this often");
  options.flag("--list", list, "List the events that can be counted here");
  Recording recording("stat", options);
  options.program(request.command);
  options.parse(arguments);
  if (list) {
    write_output("-", list_countable_events());
    return 0;
  }

  const bool attaches = options.given("--pid");
  if (request.runs == 0) fail("--repeat takes at least 1");
  if (attaches && request.runs > 1) fail("--repeat needs a program to run, not --pid");
  if (options.given("--duration") && !attaches) fail("--duration needs --pid");
  if (options.given("--duration")) request.duration = checked_seconds("--duration", duration);
  if (options.given("--interval")) request.interval = checked_seconds("--interval", interval);
  const bool events_were_chosen = !event_lists.empty();
  if (!events_were_chosen) event_lists = {default_stat_events};
  request.events = choose_countable(parse_event_lists(event_lists));
  request.on_interval = IntervalPrinter(request.events.events());
  if (attaches) check_attachable(process);
  request.process = static_cast<pid_t>(process);

  const std::vector<std::string> command = attaches ? command_of(request.process) : request.command;
  const bool has_title = command.empty() || command[0].find(' ') != std::string::npos;
  recording.start(command, !attaches   ? ""
                           : has_title ? name_of_attached(process)
                                       : std::string(base_name(command[0])));
  Collected result = collect_stat(request);
  result.profile.runs.begin()->command = command;
  add_stat_notes(result, request, events_were_chosen);
  // With -p a command only sets how long, so its status is not that of the run.
  const ExitStatus status = result.status.value_or(ExitStatus{});
  if (attaches) result.status.reset();
  recording.save(recording.complete(std::move(result)));
  exit_like(status);
}

}  // namespace tally

#include "collect/bench/suite.h"

#include "base/error.h"
#include "base/text.h"

namespace tally {

std::vector<std::string> Suite::command_without(std::string_view prefix) const {
  std::vector<std::string> command = options_.count.command;
  std::erase_if(command, [&](const std::string& word) { return word.starts_with(prefix); });
  return command;
}

std::string Suite::listing(std::vector<std::string> command, std::vector<std::string> arguments) {
  BenchRun run = runner_.run(std::move(command), {.arguments = std::move(arguments)});
  if (run.status.was_interrupted()) exit_like(run.status);
  if (runner_.seen().threads != 0)
    fail("{}: it does not pass its arguments on to its harness, as tally bench needs", program());
  if (!run.status.succeeded()) {
    const std::string said = end_of_output(run, 1);
    fail("{}: it {} when asked for its list{}", program(), describe_failure(run.status),
         said.empty() ? "" : ": " + said);
  }
  return std::move(run.output);
}

BenchResult Suite::failure(BenchRun run) {
  std::string remark = describe_failure(run.status);
  return {std::move(run), BenchmarkOutcome::failed, std::move(remark)};
}

std::string end_of_output(const BenchRun& run, size_t lines) {
  constexpr size_t longest = 4000;
  const std::string both = run.output + run.errors;
  std::string_view text = trim(both);
  text.remove_prefix(text.size() - std::min(text.size(), longest));
  const std::vector<std::string_view> all = split(text, '\n');
  if (all.size() > lines) text.remove_prefix(all[all.size() - lines].data() - text.data());
  return std::string(text);
}

}  // namespace tally

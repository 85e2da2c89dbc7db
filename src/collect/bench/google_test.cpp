#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "collect/bench/suite.h"

namespace tally {
namespace {

bool is_disabled(std::string_view name) {
  return name.starts_with("DISABLED_") || name.find(".DISABLED_") != std::string_view::npos ||
         name.find("/DISABLED_") != std::string_view::npos;
}

class GoogleTestSuite : public Suite {
public:
  using Suite::Suite;

  // "Suite." stands alone, its tests are indented, and a comment may follow either.
  std::vector<std::string> list() override {
    // tally shards nothing, and a report would hold only the last test.
    for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "GTEST_OUTPUT"})
      unsetenv(name);
    const std::string output = listing(command_without("--gtest_output"), {"--gtest_list_tests"});
    const bool wants_disabled =
        command_without("--gtest_also_run_disabled_tests") != options_.count.command;
    std::vector<std::string> names;
    std::string_view suite;
    for (std::string_view line : split(output, '\n')) {
      const bool is_indented = line.starts_with("  ");
      const std::string_view word = take_word(line);
      if (word.empty() || !(trim(line).empty() || trim(line).starts_with('#'))) continue;
      if (!is_indented) suite = word.ends_with('.') ? word : "";
      std::string name = std::string(suite).append(word);
      if (is_indented && !suite.empty() && (wants_disabled || !is_disabled(name)))
        names.push_back(std::move(name));
    }
    if (names.empty()) fail("{}: no test matches", program());
    return names;
  }

  BenchResult measure(const std::string& name) override {
    std::vector<std::string> command = command_without("--gtest_filter=");
    std::erase_if(command, [](auto& word) { return word.starts_with("--gtest_output"); });
    BenchRun run = runner_.run(
        std::move(command),
        {.target = recording::BenchTarget::test_body,
         .arguments = {"--gtest_filter=" + name, "--gtest_repeat=1", "--gtest_color=no"}});
    const auto says = [&](std::string_view text) {
      return run.output.find(text) != std::string::npos;
    };
    if (run.status.code != 0 && says("[  FAILED  ]"))
      return {std::move(run), BenchmarkOutcome::failed, "the test failed"};
    if (!run.status.succeeded()) return failure(std::move(run));
    if (says("[  SKIPPED ]")) return {std::move(run), BenchmarkOutcome::skipped};
    if (runner_.seen().threads == 0 && !says("[       OK ]") && !says("[  PASSED  ] 1 test"))
      return {std::move(run), BenchmarkOutcome::skipped, "it did not run"};
    if (runner_.seen().threads == 0)
      fail("{}: cannot find the body of the test {}; it needs its symbols", program(), name);
    if (runner_.seen().iterations == 0)
      return {std::move(run), BenchmarkOutcome::failed, "it ended the program"};
    return {.run = std::move(run), .iterations = 1};
  }
};

}  // namespace

std::unique_ptr<Suite> google_test_suite(const BenchOptions& options, BenchRunner& runner) {
  return std::make_unique<GoogleTestSuite>(options, runner);
}

}  // namespace tally

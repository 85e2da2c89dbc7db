#include "collect/bench/bench.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "collect/bench/suite.h"
#include "collect/count/count_events.h"
#include "collect/machine_support.h"
#include "profile/merge/appender.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

// A symbol or a library's name tells of a harness; in a stripped file, so does the text of its
// help.
Harness harness_of(const std::string& program) {
  const std::optional<ElfFile> file = ElfFile::try_open(find_program(program));
  if (!file) return Harness::regions;
  const auto mentions = [&](std::initializer_list<std::string_view> texts) {
    return std::ranges::any_of(file->sections(), [&](const ElfSection& section) {
      if (section.name != ".dynstr" && section.name != ".strtab" && section.name != ".rodata")
        return false;
      return std::ranges::any_of(texts, [&](std::string_view text) {
        return file->contents(section).find(text) != std::string_view::npos;
      });
    });
  };
  if (mentions({"_ZN9benchmark5State", "libbenchmark.so", "libbenchmark_main.so",
                "[--benchmark_list_tests"})) {
    return Harness::google_benchmark;
  }
  const bool has_tests = mentions({"_ZN7testing4Test", "libgtest.so", "libgtest_main.so",
                                   "This program contains tests written using"});
  return has_tests ? Harness::google_test : Harness::regions;
}

class BenchSession {
public:
  BenchSession(const BenchOptions& options, Harness harness) : options_(options) {
    constexpr std::array makers = {google_benchmark_suite, google_test_suite, region_suite};
    suite_ = makers.at(static_cast<size_t>(harness))(options, runner_);
    profile_.events = events_.events();
    profile_.has_call_counts = true;
    const RunId run = profile_.runs.add({.settings = events_.settings()});
    profile_.runs[run].settings["harness"] = harness_names()[static_cast<size_t>(harness)];
    profile_.processes.add({.run = run, .command = options.count.command});
    for (size_t event = 0; event < profile_.events.size(); ++event)
      parts_.columns.emplace_back(event);
  }

  Collected run() {
    const std::vector<std::string> names = chosen_names();
    ExitStatus status = suite_->status_of_listing();
    if (!status.succeeded()) {
      warnings_.insert("the program " + describe_failure(status));
      status = {.code = 1};
    }
    for (size_t done = 0; done < names.size(); ++done) {
      if (options_.on_start) options_.on_start(names[done], done, names.size());
      BenchResult result = suite_->measure(names[done]);
      if (result.run.status.was_interrupted()) {
        warnings_.insert(
            fmt::format("it was stopped after {} of {} benchmarks", done, names.size()));
        status = result.run.status;
        break;
      }
      const bool has_failed = result.outcome == BenchmarkOutcome::failed;
      if (has_failed) status.code = 1;
      constexpr size_t shown_lines = 20;
      const std::string output = has_failed ? end_of_output(result.run, shown_lines) : "";
      const Benchmark& benchmark = add(names[done], std::move(result));
      if (options_.on_result) options_.on_result(benchmark, output);
    }
    appender_.reset();
    Collected collected = runner_.series().finish();
    collected.profile = std::move(profile_);
    collected.status = status;
    collected.warnings.insert(collected.warnings.end(), warnings_.begin(), warnings_.end());
    return collected;
  }

private:
  std::vector<std::string> chosen_names() {
    std::vector<std::string> names = suite_->list();
    const std::vector<std::string>& wanted = options_.names;
    for (const std::string& pattern : wanted) {
      if (std::ranges::none_of(names, [&](auto& name) { return names_benchmark(pattern, name); }))
        fail("--benchmark {}: the program has no such benchmark", pattern);
    }
    std::set<std::string> seen;
    std::erase_if(names, [&](const std::string& name) {
      if (!is_chosen_benchmark(wanted, name)) return true;
      if (seen.insert(name).second) return false;
      warnings_.insert(fmt::format("several benchmarks are named {}; the first is measured", name));
      return true;
    });
    return names;
  }

  // Each is symbolized by itself, since that is when its lines are counted.
  const Benchmark& add(const std::string& name, BenchResult result) {
    Benchmark benchmark{.name = name, .outcome = result.outcome, .remark = result.remark};
    if (result.outcome != BenchmarkOutcome::measured)
      return profile_.benchmarks.emplace_back(std::move(benchmark));
    result.run.costs.regions = {};
    Collected own =
        runner_.series().profile_of({.name = name, .costs = std::move(result.run.costs)});
    own.profile.regions = {};
    for (std::string& warning : symbolize(own.profile, own.naming))
      warnings_.insert(std::move(warning));
    for (std::string& note : own.profile.runs.begin()->notes) warnings_.insert(std::move(note));
    if (std::ranges::count(result.is_inexact, true) > 0) mark_inexact(result.is_inexact);
    for (size_t event = 0; event < profile_.events.size(); ++event)
      profile_.events[event].inclusive_is_estimated |=
          own.profile.events[event].inclusive_is_estimated;

    benchmark.thread = {0};
    benchmark.iterations = result.iterations;
    for (const uint64_t total : own.profile.totals()) benchmark.totals.push_back({total});
    benchmark.branches = own.profile.branches;
    std::ranges::copy_if(own.profile.line_counts, std::back_inserter(benchmark.line_counts),
                         [](const LineCount& line) { return line.count != 0; });
    own.profile.benchmarks = {std::move(benchmark)};
    appender_->append(own.profile, parts_);
    // All share the one run and process.
    profile_.runs.resize(1);
    profile_.processes.resize(1);
    profile_.threads[profile_.benchmarks.back().thread].process = {0};
    return profile_.benchmarks.back();
  }

  void mark_inexact(const std::vector<bool>& counted) {
    const std::vector<uint64_t> flags(counted.begin(), counted.end());
    const std::span<const uint64_t> shown = events_.convert(flags);
    for (size_t event = 0; event < profile_.events.size(); ++event)
      profile_.events[event].inclusive_is_estimated |= shown[event] != 0;
  }

  const BenchOptions& options_;
  BenchRunner runner_{options_.count};
  CountEvents events_{options_.count};
  std::unique_ptr<Suite> suite_;
  Profile profile_;
  std::unique_ptr<Appender> appender_ = std::make_unique<Appender>(profile_);
  AppendedParts parts_;
  std::set<std::string> warnings_;
};

}  // namespace

const std::vector<std::string>& harness_names() {
  static const std::vector<std::string> names = {"benchmark", "gtest", "regions"};
  return names;
}

Collected bench_program(BenchOptions options) {
  require_translator();
  std::optional<Harness>& given = options.count.triggers.harness;
  const Harness harness = given ? *given : harness_of(options.count.command.at(0));
  given = harness;
  options.count.engine.follows_harness = true;
  return BenchSession(options, harness).run();
}

}  // namespace tally

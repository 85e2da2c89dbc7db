// A benchmark runs twice, for different numbers of iterations. The difference is free of all that
// happens once: set-up, the way into and out of the loop, cold caches and first calls.

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "collect/bench/suite.h"

namespace tally {

using recording::BenchTarget;
using recording::HarnessHook;

namespace {

// As a POSIX extended expression.
std::string filter_for(std::string_view name) {
  std::string filter = "--benchmark_filter=^";
  for (const char letter : name) {
    if (std::string_view(".[\\()*+?{|^$").find(letter) != std::string_view::npos) filter += '\\';
    filter += letter;
  }
  return filter + '$';
}

// What ->Iterations(N) allows, which the name tells.
uint64_t declared_iterations(std::string_view name) {
  constexpr std::string_view label = "/iterations:";
  const size_t place = name.rfind(label);
  if (place == std::string_view::npos) return UINT64_MAX;
  name.remove_prefix(place + label.size());
  return std::max<uint64_t>(parse_unsigned(name.substr(0, name.find('/'))).value_or(UINT64_MAX), 1);
}

// From the console's "ERROR OCCURRED: 'why'" or "SKIPPED: 'why'".
std::string reason_for_skip(std::string_view output) {
  for (const std::string_view line : split(output, '\n')) {
    for (const std::string_view label : {"ERROR OCCURRED: '", "SKIPPED: '"}) {
      const size_t place = line.find(label);
      if (place == std::string_view::npos) continue;
      const std::string_view rest = line.substr(place + label.size());
      return std::string(rest.substr(0, rest.rfind('\'')));
    }
  }
  return {};
}

uint64_t instructions_of(const ThreadCosts& costs) {
  uint64_t total = 0;
  for (size_t row = 0; row < costs.self.size(); ++row)
    total += costs.self.values(row)[recording::instructions];
  return total;
}

class GoogleBenchmarkSuite : public Suite {
public:
  using Suite::Suite;

  std::vector<std::string> list() override {
    const auto lines = [&](std::vector<std::string> arguments) {
      arguments.insert(arguments.end(), {"--benchmark_list_tests=true",
                                         "--benchmark_out=", "--benchmark_format=console"});
      const std::string output = listing(options_.count.command, std::move(arguments));
      const std::vector<std::string_view> parts = split(output, '\n');
      return std::vector<std::string>(parts.begin(), parts.end());
    };
    std::vector<std::string> names = lines({});
    // Whatever else the program prints comes even without a match.
    const std::vector<std::string> noise = lines({"--benchmark_filter=^$"});
    std::erase_if(names, [&](const std::string& name) {
      return name.empty() || std::ranges::count(noise, name) > 0;
    });
    if (names.empty())
      fail("{}: no benchmark matches, or the program ignores --benchmark_filter", program());
    return names;
  }

  BenchResult measure(const std::string& name) override {
    constexpr uint32_t first_patience = 1;
    constexpr uint32_t later_patience = 10;
    // Compilers peel a loop's first iteration, so only the second goes the usual way.
    const uint64_t declared = declared_iterations(name);
    BenchResult first = run_loop(name, std::min<uint64_t>(declared, 2), first_patience);
    const recording::BenchControl& seen = runner_.seen();
    if (first.outcome != BenchmarkOutcome::measured || declared == 1) return first;
    const uint64_t done = first.iterations / std::max(seen.threads.load(), 1U);
    const uint64_t batch = done > 2 ? done : 1;
    const uint64_t wanted = std::min(done + further_iterations(name, first, batch), declared);
    const uint32_t patience = seen.threads_overlapped ? 0 : later_patience;
    // A difference of one is cheaper to get from a shorter run.
    BenchResult second = run_loop(name, wanted <= 3 ? 1 : wanted, patience);
    if (second.iterations == first.iterations && done < declared)
      second = run_loop(name, std::min(2 * done, declared), patience);
    if (second.outcome != BenchmarkOutcome::measured || second.iterations == first.iterations)
      return second;
    if (second.iterations < first.iterations) std::swap(first, second);
    subtract(second, first);
    return second;
  }

private:
  // Few steps, far apart, so that two builds seldom get different numbers.
  uint64_t further_iterations(const std::string& name, const BenchResult& first, uint64_t batch) {
    const recording::BenchControl& seen = runner_.seen();
    if (options_.iterations != 0) return options_.iterations;
    if (const auto known = options_.iterations_by_name.find(name);
        known != options_.iterations_by_name.end()) {
      return std::max<uint64_t>(known->second / std::max(seen.threads.load(), 1U), 1);
    }
    constexpr uint64_t light = 1 << 16;
    constexpr uint64_t heavy = 1 << 22;
    const uint64_t cost = instructions_of(first.run.costs);
    if (cost > heavy || seen.has_slept) return batch;
    return batch * (cost > light || seen.has_paused ? 32 : 1024);
  }

  BenchResult run_loop(const std::string& name, uint64_t iterations, uint32_t patience) {
    BenchRun run = runner_.run(
        command_without("--benchmark_filter="),
        {.target = BenchTarget::timed_loop,
         .arguments = {filter_for(name), "--benchmark_min_time=0", "--benchmark_min_warmup_time=0",
                       "--benchmark_repetitions=1", "--benchmark_format=console",
                       "--benchmark_color=false", "--benchmark_out="},
         .iterations = iterations,
         .patience_seconds = patience});
    const recording::BenchControl& seen = runner_.seen();
    if (run.status.signal != 0) return failure(std::move(run));
    if (seen.skip != HarnessHook::none) {
      std::string reason = reason_for_skip(run.output);
      return {std::move(run),
              seen.skip == HarnessHook::skips ? BenchmarkOutcome::skipped : BenchmarkOutcome::error,
              std::move(reason)};
    }
    if (!run.status.succeeded()) return failure(std::move(run));
    if (seen.threads == 0 && run.errors.find("Failed to match") != std::string::npos)
      return {std::move(run), BenchmarkOutcome::skipped, "the program does not find it again"};
    if (seen.threads == 0 || seen.has_unknown_state) {
      fail(
          "{}: cannot follow Google Benchmark in it; a static one needs its symbols, and must be "
          "built without link-time optimisation",
          program());
    }
    if (seen.iterations == 0)
      return {std::move(run), BenchmarkOutcome::failed, "it did not finish its loop"};
    return {std::move(run), BenchmarkOutcome::measured,
            seen.threads_overlapped ? "its threads wait for each other, so counts may vary" : "",
            seen.iterations};
  }

  static void subtract(BenchResult& longer, const BenchResult& shorter) {
    const std::vector<uint64_t> shortfall = longer.run.costs.subtract(shorter.run.costs);
    longer.iterations -= shorter.iterations;
    longer.is_inexact.assign(shortfall.begin(), shortfall.end());
    longer.is_inexact.resize(recording::most_events);
    constexpr uint64_t slack = 64;  // for the ways round an unrolled loop
    if (longer.remark.empty() && !shortfall.empty() &&
        shortfall[0] > slack + instructions_of(longer.run.costs) / 1000)
      longer.remark = "two runs of it did different work, so counts may vary";
  }
};

}  // namespace

std::unique_ptr<Suite> google_benchmark_suite(const BenchOptions& options, BenchRunner& runner) {
  return std::make_unique<GoogleBenchmarkSuite>(options, runner);
}

}  // namespace tally

// The engine keeps only totals by region. So one run finds the regions, and each then gets a run in
// which nothing else counts.

#include "base/error.h"
#include "collect/bench/suite.h"

namespace tally {
namespace {

class RegionSuite : public Suite {
public:
  using Suite::Suite;

  std::vector<std::string> list() override {
    const BenchRun run =
        runner_.run(options_.count.command,
                    {.target = recording::BenchTarget::everything, .shows_output = true});
    if (run.status.was_interrupted()) exit_like(run.status);
    listing_status_ = run.status;
    std::vector<std::string> paths;
    for (const Region& region : runner_.series().regions())
      paths.push_back(region.parent ? paths[region.parent.index] + "/" + region.name : region.name);
    if (paths.empty()) {
      fail(
          "{}: it {}marked no region, and is no Google Benchmark or GoogleTest program (--harness "
          "says so of a script; 'tally count --repeatable' measures a whole program)",
          program(), run.status.succeeded() ? "" : describe_failure(run.status) + ", ");
    }
    // Threads meet them in any order.
    std::ranges::sort(paths);
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    return paths;
  }

  BenchResult measure(const std::string& name) override {
    if (name.size() >= sizeof recording::BenchControl::region)
      return {.outcome = BenchmarkOutcome::skipped, .remark = "its name is too long"};
    if (options_.before_rerun) options_.before_rerun();
    BenchRun run = runner_.run(options_.count.command,
                               {.target = recording::BenchTarget::region, .region = name});
    const recording::BenchControl& seen = runner_.seen();
    if (seen.open_stretches > 0 && !run.status.succeeded()) return failure(std::move(run));
    if (seen.iterations == 0)
      return {std::move(run), BenchmarkOutcome::error, "another run did not enter it"};
    return {.run = std::move(run), .iterations = seen.iterations};
  }
};

}  // namespace

std::unique_ptr<Suite> region_suite(const BenchOptions& options, BenchRunner& runner) {
  return std::make_unique<RegionSuite>(options, runner);
}

}  // namespace tally

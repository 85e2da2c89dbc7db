#include "collect/bench/bench.h"

#include <unistd.h>

#include <algorithm>

#include "analysis/benchmarks.h"
#include "base/messages.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/engine_options.h"
#include "cli/recording.h"
#include "cli/repeated_input.h"
#include "formats/formats.h"
#include "views/benchmark_view.h"
#include "views/progress.h"

namespace tally {
namespace {

class BenchCommand {
public:
  explicit BenchCommand(const Arguments& arguments) {
    options_.flag("--sim", simulates_, "Also simulate the caches and the branch predictor");
    options_.value("--benchmark", bench_.names, "NAME|GLOB", "Measure only these");
    options_.value("--iterations", bench_.iterations, "N",
                   "Of each timed loop (default 1024, 32 or 1, by its cost)");
    options_.value("--iterations-from", model_, "PROFILE", "As many as in this earlier profile");
    options_.choice("--harness", harness_, harness_names(), "What a script or wrapper runs");
    options_.flag("--repeatable", repeatable_, "As for 'tally count'; the default");
    options_.flag("--no-repeatable", sees_real_machine_,
                  "Let the program see the real processor, addresses and random numbers");
    options_.program(bench_.count.command);
    options_.parse(arguments);
    settle_engine();
    if (options_.given("--iterations") &&
        (bench_.iterations == 0 || bench_.iterations > 1'000'000'000))
      fail("--iterations must be from 1 to 1000000000");
    if (!harness_.empty())
      bench_.count.triggers.harness = enum_named<Harness>(harness_names(), harness_);
    if (model_.empty()) return;
    for (const Benchmark& benchmark : load_profiles({model_}, {}).benchmarks) {
      if (benchmark.thread) bench_.iterations_by_name[benchmark.name] = benchmark.iterations;
    }
  }

  [[noreturn]] void run() {
    recording_.start(bench_.count.command);
    RepeatedInput input;
    bench_.before_rerun = [&] { input.rewind(); };
    bench_.on_start = [&](const std::string& name, size_t done, size_t all) {
      position_ = fmt::format("[{}/{}] {}", done + 1, all, name);
      if (!recording_.quiet()) progress_.emplace(position_);
    };
    bench_.on_result = [&](const Benchmark& benchmark, const std::string& output) {
      progress_.reset();
      announce(benchmark, output);
    };
    Collected collected = bench_program(bench_);
    progress_.reset();
    recording_.finish(std::move(collected));
  }

private:
  void settle_engine() {
    recording::EngineSettings& engine = bench_.count.engine;
    if (simulates_) simulation_.apply(bench_.count);
    for (const char* name : SimulationOptions::names) {
      if (!simulates_ && options_.given(name)) fail("{} needs --sim", name);
    }
    engine.is_repeatable = !sees_real_machine_;
    engine.heeds_callgrind_requests = false;
    engine.most_contexts = fit_context_count(EngineOptions::usual_stacks, engine);
  }

  void announce(const Benchmark& benchmark, const std::string& output) const {
    const bool has_failed = benchmark.outcome >= BenchmarkOutcome::error;
    if (recording_.quiet() && !has_failed) return;
    const std::string figure =
        benchmark.thread ? format_mean(cost_per_iteration(benchmark, 0), {}) + " instructions"
                         : describe_outcome(benchmark);
    print_message(fmt::format("{}: {}", position_, figure));
    if (output.empty()) return;
    for (const std::string_view line : split(output, '\n'))
      print_aside("    " + printable(line) + "\n");
  }

  Options options_{"bench",
                   "Count one iteration of each benchmark of a Google Benchmark program, each test "
                   "of a GoogleTest program, or each marked region of any other."};
  Recording recording_{"bench", options_};
  SimulationOptions simulation_{options_, false};
  BenchOptions bench_;
  std::string harness_;
  std::string model_;
  bool simulates_ = false;
  bool repeatable_ = false;
  bool sees_real_machine_ = false;
  std::string position_;
  std::optional<Progress> progress_;
};

}  // namespace

int run_bench(const Arguments& arguments) { BenchCommand(arguments).run(); }

}  // namespace tally

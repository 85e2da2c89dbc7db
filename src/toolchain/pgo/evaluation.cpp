#include "toolchain/pgo/evaluation.h"

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/formats.h"
#include "toolchain/pgo/comparison.h"

namespace tally::pgo {
namespace {

namespace fs = std::filesystem;

// Keeps the date, so that make still finds the project up to date.
void copy_with_date(const std::string& from, const std::string& to) {
  const std::string partial = to + ".tally-pgo";
  fs::copy_file(from, partial, fs::copy_options::overwrite_existing);
  fs::last_write_time(partial, fs::last_write_time(from));
  fs::rename(partial, to);
}

struct Measurements {
  const SavedBuild& build;
  ExitStatus status;
  std::string output;
  std::optional<uint64_t> instructions;
  std::vector<double> seconds;
};

void observe(Measurements& side, const std::string& command, const std::string& scratch) {
  side.build.put_in_place();
  side.status = run_step({shell(command), {}, scratch});
  side.output = read_file(scratch);
  fs::remove(scratch);

  const ExitStatus counted_status = run_step({counted(command, scratch), {}, "/dev/null"});
  if (counted_status.as_shell_reports() == side.status.as_shell_reports() && fs::exists(scratch)) {
    const Profile profile = load_profile(scratch);
    if (const auto event = profile.find_event("instructions")) {
      side.instructions = profile.totals()[*event];
    }
  }
  fs::remove(scratch);
}

void time_once(Measurements& side, const std::string& command) {
  side.build.put_in_place();
  const auto start = std::chrono::steady_clock::now();
  run_step({shell(command), {}, "/dev/null"});
  side.seconds.push_back(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

void check_same_behaviour(const Measurements& before, const Measurements& after,
                          const PgoOptions& options) {
  const std::string& command = options.evaluate;
  constexpr int cannot_run = LaunchError::cannot_run;
  if (before.status.code == cannot_run || before.status.code == LaunchError::not_found) {
    fail("the evaluation command '{}' could not be run: it {}", command, ending_of(before.status));
  }
  if (before.status.as_shell_reports() != after.status.as_shell_reports()) {
    fail("the builds cannot be compared: '{}' {} before, and {} after", command,
         ending_of(before.status), ending_of(after.status));
  }
  if (!before.status.succeeded()) {
    options.warn(fmt::format("the evaluation command '{}' {}", command, ending_of(before.status)));
  }
  if (before.output != after.output) options.warn("the two builds print different output");
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string change_text(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string comparison_text(const Measurements& before, const Measurements& after) {
  const auto row = [](std::string_view name, const std::string& old_value,
                      const std::string& new_value, const std::string& change) {
    return fmt::format("{:<14}{:>18}{:>18}  {}\n", name, old_value, new_value, change);
  };
  std::string text = row("", "before", "after", "change");
  if (before.instructions && after.instructions) {
    text +=
        row("instructions", with_commas(*before.instructions), with_commas(*after.instructions),
            change_text(double(*after.instructions) / double(*before.instructions)) + " (exact)");
  } else {
    text += row("instructions", "-", "-", "unavailable: 'tally count' could not run the command");
  }
  const TimeRatio ratio = compare_times(before.seconds, after.seconds);
  text += row("median time", fmt::format("{:.4f} s", median_of(before.seconds)),
              fmt::format("{:.4f} s", median_of(after.seconds)),
              fmt::format("{} (95%: {} to {}, {} pairs)", change_text(ratio.estimate),
                          change_text(ratio.low), change_text(ratio.high), before.seconds.size()));
  return text + verdict_on(ratio) + "\n";
}

std::string measure(const PgoOptions& options, const std::string& scratch, Measurements before,
                    Measurements after) {
  observe(before, options.evaluate, scratch);
  observe(after, options.evaluate, scratch);
  check_same_behaviour(before, after, options);
  for (uint64_t round = 0; round < options.rounds; ++round) {
    time_once(round % 2 == 0 ? before : after, options.evaluate);
    time_once(round % 2 == 0 ? after : before, options.evaluate);
  }
  return comparison_text(before, after);
}

}  // namespace

SavedBuild::SavedBuild(std::string folder, const Products& products) : folder_(std::move(folder)) {
  fs::create_directories(folder_);
  for (const std::string& path : products.binaries) {
    copies_[path] = fmt::format("{}/{}", folder_, copies_.size());
    copy_with_date(path, copies_[path]);
  }
}

SavedBuild::~SavedBuild() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void SavedBuild::put_in_place() const {
  for (const auto& [path, copy] : copies_) {
    if (fs::exists(path)) copy_with_date(copy, path);
  }
}

std::string evaluate(const PgoOptions& options, const std::string& folder, const SavedBuild& before,
                     const SavedBuild& after) {
  options.announce("evaluating: " + options.evaluate);
  try {
    std::string text = measure(options, folder + "/scratch", {before}, {after});
    after.put_in_place();
    return text;
  } catch (...) {
    after.put_in_place();
    throw;
  }
}

}  // namespace tally::pgo

#include "cli/reading.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/benchmarks.h"
#include "analysis/events.h"
#include "analysis/laws.h"
#include "analysis/lookup.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/file.h"
#include "base/messages.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "symbols/function_glob.h"
#include "views/progress.h"

namespace tally {
namespace {

bool is_process(const Process& process, const std::string& wanted) {
  if (const auto pid = parse_unsigned(wanted)) return process.pid == *pid;
  return !process.command.empty() &&
         (matches_glob(wanted, std::string(base_name(process.command[0]))) ||
          matches_glob(wanted, command_line(process.command)));
}

bool is_thread(const Thread& thread, const std::string& wanted) {
  const auto tid = parse_unsigned(wanted);
  return tid ? thread.tid == *tid : matches_glob(wanted, thread.name);
}

void note_what_is_kept(Profile& profile, const std::string& filter,
                       const std::vector<uint64_t>& before) {
  if (profile.events.empty()) return;
  const size_t event = choose_events(profile, {})[0];
  add_note(profile, fmt::format("{} keeps {} of the whole profile's {} {}", filter,
                                format_share(profile.totals()[event], before[event]),
                                format_cost(before[event], profile.events[event]),
                                profile.events[event].name));
}

void warn_of_unused_globs(const Profile& profile, std::string_view option,
                          const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) {
    const auto matches = [&](const auto& row) { return matches_path(glob, row.path); };
    if (std::ranges::none_of(profile.files, matches) &&
        std::ranges::none_of(profile.modules, matches))
      print_warning(fmt::format("{} {}: no source file or module matches", option, glob));
  }
}

bool is_standard_output(const std::string& path) { return path.empty() || path == "-"; }

}  // namespace

Reading::Reading(Options& options, bool has_focus) {
  options.value("-e,--event", events_, "NAME,...", "The events, the main one first, or 'all'");
  if (has_focus)
    options.value("--focus", focus_, "GLOB",
                  "Keep only the work done in and below these functions");
  options.value("--ignore", ignore_, "GLOB", "Drop the work done in and below these functions");
  options.value("--benchmark", benchmarks_, "NAME|GLOB", "Keep only these benchmarks");
  options.value("--process", process_, "PID|GLOB", "Keep only these processes");
  options.value("--thread", thread_, "TID|GLOB", "Keep only these threads");
  options.flag("--inlines", inlines_, "Show inlined code as functions of its own");
  options.flag("--own-code", own_code_, "Charge system libraries and headers to the calling line");
  options.value("--own", ownership_.own, "GLOB", "Take these files, folders or modules for yours");
  options.value("--not-own", ownership_.not_own, "GLOB", "Take these for somebody else's");
  options.value("--map-path", path_maps_, "OLD=NEW", "Replace the start of source paths");
  options.value("--binary", load_.binary, "PROGRAM", "The program or its debug file, for names");
}

Profile Reading::load(std::vector<std::string> paths, bool shows_lines) const {
  Profile profile = load_unscaled(std::move(paths), shows_lines);
  scale_to_one_iteration(profile);
  return profile;
}

Profile Reading::load_unscaled(std::vector<std::string> paths, bool shows_lines) const {
  if (paths.empty()) paths.push_back(newest_profile());
  Progress progress("reading");
  LoadOptions options = load_;
  options.warn = print_warning;
  options.on_progress = [&](const std::string& activity) { progress.describe(activity); };
  Profile profile = load_profiles(paths, options);

  progress.describe("selecting");
  select_benchmarks(profile);
  select_threads(profile);
  remap_paths(profile);
  const bool is_lawful = !admit_breaches(profile);
  select_code(profile, shows_lines);
  const bool is_filtered = inlines_ || own_code_ || !focus_.empty() || !ignore_.empty();
  if (is_lawful && is_filtered) audit(paths[0] + " filtered", profile);
  sum_benchmarks(profile);
  return profile;
}

void Reading::select_benchmarks(Profile& profile) const {
  for (const std::string& pattern : benchmarks_) {
    const auto is_it = [&](const Benchmark& row) { return names_benchmark(pattern, row.name); };
    if (std::ranges::any_of(profile.benchmarks, is_it)) continue;
    fail("--benchmark {}: {}", pattern,
         profile.benchmarks.empty() ? "this profile has no benchmarks: see 'tally bench'"
                                    : "nothing matches; --by benchmark lists what there is");
  }
  keep_benchmarks(profile,
                  [&](const Benchmark& row) { return is_chosen_benchmark(benchmarks_, row.name); });
}

void Reading::remap_paths(Profile& profile) const {
  for (const std::string& map : path_maps_) {
    const size_t equals = map.find('=');
    if (equals == 0 || equals == std::string::npos) fail("--map-path {}: expected OLD=NEW", map);
    for (SourceFile& file : profile.files) {
      if (file.path.starts_with(map.substr(0, equals)))
        file.path.replace(0, equals, map.substr(equals + 1));
    }
  }
}

void Reading::select_threads(Profile& profile) const {
  if (process_.empty() && thread_.empty()) return;
  const auto keep = [&](const Thread& thread) {
    return (process_.empty() || is_process(profile.processes[thread.process], process_)) &&
           (thread_.empty() || is_thread(thread, thread_));
  };
  const std::string filter(trim((process_.empty() ? "" : "--process " + process_) +
                                (thread_.empty() ? "" : " --thread " + thread_)));
  if (std::ranges::none_of(profile.threads, keep)) {
    fail("{}: nothing in the profile matches; --by {} lists what there is", filter,
         thread_.empty() ? "process" : "thread");
  }
  const std::vector<uint64_t> before = profile.totals();
  keep_threads(profile, keep);
  note_what_is_kept(profile, filter, before);
}

void Reading::select_code(Profile& profile, bool shows_lines) const {
  std::string filter;
  for (const std::string& glob : focus_) filter += " --focus " + glob;
  for (const std::string& glob : ignore_) {
    filter += " --ignore " + glob;
    if (std::ranges::count(functions_matching(profile, {glob}), true) == 0)
      print_warning(fmt::format("--ignore {}: no function matches", glob));
  }
  warn_of_unused_globs(profile, "--own", ownership_.own);
  warn_of_unused_globs(profile, "--not-own", ownership_.not_own);
  const std::vector<uint64_t> before = profile.totals();
  tally::select_code(profile, {chosen_functions(profile, focus_, "--focus", inlines_),
                               functions_matching(profile, ignore_), inlines_, own_code_,
                               ownership_, shows_lines});
  if (!filter.empty()) note_what_is_kept(profile, filter.substr(1), before);
  if (own_code_)
    add_note(profile, "--own-code: system libraries and headers are charged to their callers");
}

std::vector<size_t> Reading::events(const Profile& profile) const {
  return choose_events(profile, events_);
}

void add_listing_options(Options& options, ViewOptions& view) {
  options.value("-I,--source-dir", view.source_folders, "FOLDER", "Also look for sources here");
  options.flag("--att", view.att_syntax, "AT&T assembly syntax, in place of Intel's");
  options.flag("--full-names", view.show_symbols,
               "Names with parameters and all template arguments");
  options.flag("--startup", view.show_startup, "Also show the frames that lead to main");
}

std::vector<bool> chosen_functions(const Profile& profile, const std::vector<std::string>& globs,
                                   std::string_view option, bool may_be_inlined) {
  if (globs.empty()) return {};
  std::vector<bool> has_code(profile.functions.size(), may_be_inlined);
  for (const Location& location : profile.locations) has_code[location.function.index] = true;
  for (const LineCount& line : profile.line_counts) has_code[line.function.index] = true;
  for (const std::string& glob : globs) {
    const std::vector<bool> matches = functions_matching(profile, {glob});
    bool is_found = false;
    for (size_t at = 0; at < matches.size(); ++at) is_found |= matches[at] && has_code[at];
    if (is_found) continue;
    const bool is_inlined = std::ranges::count(matches, true) > 0;
    fail("{} {}: {}", option, glob,
         is_inlined ? "that function was inlined everywhere; add --inlines"
                    : "no function in the profile matches");
  }
  return functions_matching(profile, globs);
}

std::string format_of_path(std::string_view path, const std::vector<std::string>& formats) {
  const std::string_view name = base_name(path);
  std::string_view extension = name.substr(std::min(name.rfind('.'), name.size()));
  if (extension == ".md") extension = ".markdown";
  if (extension == ".gv") extension = ".dot";
  if (extension == ".htm") extension = ".html";
  const auto format =
      std::ranges::find_if(formats, [&](auto& known) { return extension == "." + known; });
  return format != formats.end() ? *format : formats[0];
}

void write_result(const std::string& path, std::string_view bytes) {
  if (is_standard_output(path) && isatty(STDOUT_FILENO) != 0 && bytes.find('\0') != bytes.npos) {
    fail("this format is binary: name a file with -o");
  }
  write_output(path, bytes);
}

void check_result_path(const std::string& path, const std::vector<std::string>& inputs) {
  if (is_standard_output(path)) return;
  struct stat output {};
  for (const std::string& name : inputs) {
    struct stat input {};
    if (stat(path.c_str(), &output) == 0 && stat(name.c_str(), &input) == 0 &&
        S_ISREG(input.st_mode) && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
      fail("{}: the output would replace the profile that it is made from", path);
    }
  }
  check_writable(path);
}

}  // namespace tally

#include "compat/lprof/lprof.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/lookup.h"
#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/messages.h"
#include "base/text.h"
#include "compat/lprof/count_files.h"
#include "compat/lprof/listing.h"
#include "symbols/source_files.h"

namespace tally {
namespace {

bool is_system_source(const FileCoverage& file) {
  return file.source.path.starts_with("/usr/include/") || file.source.path.starts_with("/usr/lib/");
}

bool is_named_by(const std::string& name, const std::string& path) {
  std::error_code ignored;
  const std::string plain = join_path("", name);
  return path == plain || path.ends_with('/' + plain) ||
         std::filesystem::equivalent(name, path, ignored);
}

std::vector<FileCoverage> named_files(const std::vector<FileCoverage>& files,
                                      const std::vector<std::string>& names) {
  std::vector<FileCoverage> chosen;
  for (const std::string& name : names) {
    const auto is_named = [&](const auto& file) { return is_named_by(name, file.source.path); };
    if (std::ranges::any_of(chosen, is_named)) continue;
    if (std::ranges::none_of(files, is_named)) {
      fail("{}: no line of this file is counted; -r takes files that were compiled with -ql", name);
    }
    std::ranges::copy_if(files, std::back_inserter(chosen), is_named);
  }
  return chosen;
}

SourceText find_listed_source(const Profile& profile, const FileCoverage& file,
                              std::vector<std::string> folders) {
  const std::filesystem::path program = path_of(profile, file.module);
  folders.insert(folders.end(), {".", program.parent_path(), "/usr/include"});
  return find_source(file.source, folders);
}

// Returns whether all sources were found.
bool print_listings(const Profile& profile, const std::vector<FileCoverage>& files,
                    const LprofRequest& request) {
  bool is_complete = true;
  const char* gap = "";
  for (const FileCoverage& file : files) {
    SourceText source = find_listed_source(profile, file, request.folders);
    if (source.state == SourceText::State::missing) {
      print_message(file.source.path + ": source file not found; name its folder with -I");
      is_complete = false;
      continue;
    }
    if (source.state == SourceText::State::changed) {
      print_warning(source.path +
                    ": source file changed since it was compiled, so counts may stand at the wrong "
                    "lines; rebuild, or name the old file's folder with -I");
    }
    if (files.size() > 1) {
      write_output("-", fmt::format("{}SOURCE FILE: {}\n\n", gap, printable(source.path)));
    }
    write_output("-", lprof_listing(file.lines, std::move(source.text), request.marks_unexecuted));
    gap = "\n";
  }
  return is_complete;
}

// The listing has no place for the marks of tally report.
void warn_of_inexact_counts(const Profile& profile, const std::vector<FileCoverage>& files) {
  std::set<std::string_view> listed;
  for (const FileCoverage& file : files) listed.insert(file.source.path);
  if (std::ranges::any_of(profile.line_counts, [&](const LineCount& line) {
        return line.kind != CountKind::exact && listed.contains(path_of(profile, line.file));
      })) {
    print_warning("some of these counts are not exact; 'tally report --source' marks them");
  }
}

int report_line_counts(const LprofRequest& request) {
  const Profile profile = load_line_counts(request);
  std::vector<FileCoverage> files = coverage_of(profile);
  if (files.empty()) {
    fail(
        "no line is counted: compile the sources with 'tally cc -ql', or with -g for 'tally "
        "count'");
  }
  std::stable_partition(files.begin(), files.end(), std::not_fn(is_system_source));
  if (!request.sources.empty()) files = named_files(files, request.sources);
  if (request.lists && !request.marks_unexecuted) warn_of_inexact_counts(profile, files);
  const bool is_complete = !request.lists || print_listings(profile, files, request);
  if (request.summarises) write_output("-", (request.lists ? "\n" : "") + lprof_summary(files));
  return is_complete ? 0 : 2;
}

}  // namespace

int lprof_main(const std::vector<std::string>& arguments) {
  const LprofRequest request = LprofRequest::of(arguments);
  if (request.shows_help) {
    write_output("-", LprofRequest::help());
    return 0;
  }
  if (request.shows_version) {
    write_all(STDERR_FILENO, fmt::format("lprof (tally) {}\n", version()), "standard error");
    if (arguments.size() == 1) return 0;
  }
  if (request.to_merge.empty()) return report_line_counts(request);
  merge_count_files(request);
  return 0;
}

}  // namespace tally

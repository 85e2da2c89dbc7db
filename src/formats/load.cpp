#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "analysis/rank_costs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/gcov/gcov.h"
#include "formats/gzip.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

namespace fs = std::filesystem;

bool has_profile_suffix(std::string_view path) {
  return std::ranges::any_of(profile_readers(), [&](const ProfileReader& reader) {
    return !reader.suffix.empty() && path.ends_with(reader.suffix);
  });
}

std::vector<std::string> profiles_below(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && has_profile_suffix(entry->path().native())) {
      paths.push_back(entry->path());
    }
  }
  if (error) fail("{}: cannot read: {}", folder, error.message());
  if (paths.empty()) fail("{}: there is no profile in this folder", folder);
  std::ranges::sort(paths);
  return paths;
}

[[noreturn]] void fail_unrecognised(const std::string& path, std::string_view bytes) {
  if (bytes.empty()) fail("{}: the file is empty", path);
  if (bytes.starts_with("\177ELF")) {
    fail("{}: this is a program, not a profile; name it with --binary", path);
  }
  std::string names;
  for (const ProfileReader& reader : profile_readers()) {
    names.append(names.empty() ? "" : ", ") += reader.name;
  }
  fail("{}: not a profile in any format that tally reads ({})", path, names);
}

Profile load_file(const std::string& path, const LoadOptions& options) {
  std::string bytes = path == "-" ? read_all(STDIN_FILENO, "standard input") : read_file(path);
  if (is_gzip(bytes)) bytes = gunzip(path, bytes);
  for (const ProfileReader& reader : profile_readers()) {
    if (!reader.recognises(bytes)) continue;
    Profile profile = reader.read(path, bytes, options);
    if (profile.runs.empty()) profile.runs.add({std::string(reader.name)});
    Naming naming;
    if (!options.binary.empty()) naming.binaries = {options.binary};
    for (const std::string& warning : symbolize(profile, naming)) warn("{}", warning);
    return profile;
  }
  fail_unrecognised(path, bytes);
}

}  // namespace

Profile load_profile(const std::string& path, const LoadOptions& options) {
  return load_profiles({path}, options);
}

Profile load_profiles(const std::vector<std::string>& paths, const LoadOptions& options) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(path, ignored);
    std::ranges::copy(is_folder ? profiles_below(path) : std::vector{path},
                      std::back_inserter(files));
  }
  files = without_paired_notes(std::move(files));
  const auto load = [&](const std::string& file) {
    const std::string count =
        files.size() == 1 ? "" : fmt::format(", {} of {}", &file - files.data() + 1, files.size());
    if (options.on_progress) options.on_progress("reading " + file + count);
    return load_file(file, options);
  };
  if (files.size() == 1) return load(files[0]);
  Merger merger(options.merge);
  for (const std::string& file : files) {
    Profile profile = load(file);
    if (profile.rank_spreads.empty()) profile.rank_spreads = spreads_of_one_rank(profile);
    merger.add(file, std::move(profile));
  }
  return merger.finish();
}

std::string newest_profile() {
  constexpr std::string_view usual_names[] = {"callgrind.out.", "cachegrind.out."};
  std::string newest;
  fs::file_time_type newest_time = fs::file_time_type::min();
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(".", ignored)) {
    const std::string name = entry.path().filename();
    const bool is_profile =
        has_profile_suffix(name) ||
        std::ranges::any_of(usual_names, [&](auto start) { return name.starts_with(start); });
    if (!is_profile || !entry.is_regular_file(ignored)) continue;
    const fs::file_time_type time = entry.last_write_time(ignored);
    if (std::tie(time, name) > std::tie(newest_time, newest)) {
      newest_time = time;
      newest = name;
    }
  }
  if (newest.empty()) {
    fail(
        "there is no profile in this folder: name one, or record one with 'tally count -- "
        "PROGRAM'");
  }
  return newest;
}

}  // namespace tally

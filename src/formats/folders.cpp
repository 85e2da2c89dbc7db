#include "formats/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"
#include "formats/formats.h"

namespace tally {
namespace {

// As tally, compilers and their runtimes name what they record.
bool has_recorded_suffix(std::string_view name) {
  return std::ranges::any_of(profile_readers(), [&](const ProfileReader& reader) {
    return !reader.suffix.empty() && name.ends_with(reader.suffix);
  });
}

bool has_valgrind_name(std::string_view name) {
  return name.starts_with("callgrind.out.") || name.starts_with("cachegrind.out.");
}

// Such a file is read whatever it holds, so that damage is an error.
bool has_profile_name(std::string_view name) {
  if (name.ends_with(".gz")) name.remove_suffix(3);
  return has_recorded_suffix(name) || has_valgrind_name(name) || name.ends_with(".folded") ||
         name.ends_with(".collapsed") || name.ends_with(".pprof");
}

class FolderSurvey {
public:
  std::vector<std::string> profiles;
  std::map<std::string, std::vector<std::string>> left_out;  // by the reason

  explicit FolderSurvey(const std::string& folder) {
    add_folder(folder);
    for (const std::string& path : links_) add_file(path);
    for (const std::string& path : in_export_formats_) {
      (has_recorded_files_
           ? left_out["perhaps exported from the profiles beside it; name it to add it"]
           : profiles)
          .push_back(path);
    }
    std::ranges::sort(profiles);
  }

private:
  void add_folder(const std::string& folder) {
    std::error_code error;
    std::vector<std::filesystem::directory_entry> entries;
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      entries.push_back(*entry);
    }
    if (error) left_out[error.message()].push_back(folder);
    std::sort(entries.begin(), entries.end());
    for (const std::filesystem::directory_entry& entry : entries) {
      if (entry.is_symlink(error)) {
        links_.push_back(entry.path());
      } else {
        entry.is_directory(error) ? add_folder(entry.path()) : add_file(entry.path());
      }
    }
  }

  void add_file(const std::string& path) {
    if (const std::string reason = consider(path); !reason.empty())
      left_out[reason].push_back(path);
  }

  // Returns why the file is left out, if it is.
  std::string consider(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return std::strerror(errno);
    if (S_ISDIR(status.st_mode)) return "a link to a folder";
    if (!S_ISREG(status.st_mode)) return "not a regular file";
    if (!seen_.emplace(status.st_dev, status.st_ino).second) return "a link to another file here";
    const std::string_view name = base_name(path);
    if (has_recorded_suffix(name)) {
      has_recorded_files_ = true;
      profiles.push_back(path);
      return {};
    }
    if (status.st_size == 0) return "empty";
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const ssize_t size = file ? read(file.get(), start_.data(), start_.size()) : -1;
    if (size < 0) return std::strerror(errno);
    const std::string_view start(start_.data(), size);
    return consider_contents(path, is_gzip(start) ? gunzip_start(start, start_.size()) : start);
  }

  std::string consider_contents(const std::string& path, std::string_view start) {
    const ProfileReader* reader = reader_for(start);
    // Any "word 12" is a folded stack of one frame.
    if (reader != nullptr && reader->name == "folded" && start.find(';') == start.npos) {
      reader = nullptr;
    }
    if (reader == nullptr && !has_profile_name(base_name(path))) {
      return closest_reader(start) != nullptr ? "like a profile, but unclear; name it to see why"
                                              : "not a profile";
    }
    const bool is_exported =
        reader != nullptr && reader->suffix.empty() &&
        std::ranges::count(profile_writers(), reader->name, &ProfileWriter::name) > 0;
    (is_exported ? in_export_formats_ : profiles).push_back(path);
    return {};
  }

  std::string start_ = std::string(1 << 20, '\0');  // enough of a file to know its format
  std::vector<std::string> links_;  // come last, so that their targets are preferred
  std::vector<std::string> in_export_formats_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  bool has_recorded_files_ = false;
};

std::string describe_left_out(const std::string& reason, const std::vector<std::string>& paths) {
  // A build tree has thousands of other files, but each one that may be a profile is named.
  const size_t shown = std::min(reason == "not a profile" ? 8 : SIZE_MAX, paths.size());
  std::string text;
  for (size_t index = 0; index < shown; ++index) text += (index == 0 ? "" : ", ") + paths[index];
  if (shown < paths.size()) text += fmt::format(" and {} more", with_commas(paths.size() - shown));
  return fmt::format("left out ({}): {}", reason, text);
}

}  // namespace

std::vector<std::string> profiles_in_folder(const std::string& folder, const WarningHandler& warn) {
  const FolderSurvey survey(folder);
  std::string reasons;
  for (const auto& [reason, paths] : survey.left_out) {
    const std::string text = describe_left_out(reason, paths);
    survey.profiles.empty() ? void(reasons += "; " + text) : warn(text);
  }
  if (survey.profiles.empty()) fail("{}: there is no profile in this folder{}", folder, reasons);
  return survey.profiles;
}

std::string newest_profile() {
  std::string newest;
  auto newest_time = std::filesystem::file_time_type::min();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(".", ignored)) {
    const std::string name = entry.path().filename();
    const bool is_profile = has_recorded_suffix(name) || has_valgrind_name(name);
    if (!is_profile || !entry.is_regular_file(ignored)) continue;
    const auto time = entry.last_write_time(ignored);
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

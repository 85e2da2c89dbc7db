// Finds the .gcno that belongs to a .gcda, and the other way round.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "formats/gcov/gcov.h"
#include "formats/gcov/unit.h"

namespace tally {
namespace {

namespace fs = std::filesystem;

bool is_readable(const fs::path& path) { return access(path.c_str(), R_OK) == 0; }

// Beside the data, or where -fprofile-dir or GCOV_PREFIX moved the data from.
std::vector<fs::path> existing_notes_for(const std::string& data_path) {
  const fs::path beside = fs::path(data_path).replace_extension(".gcno");
  std::string mangled = beside.filename();
  std::ranges::replace(mangled, '#', '/');
  for (size_t up = 0; (up = mangled.find("/^/", up)) != std::string::npos;) {
    mangled.replace(up, 2, "/..");
  }
  std::vector<fs::path> places = {beside, mangled};
  const std::string whole = fs::absolute(beside).lexically_normal();
  for (size_t slash = 0; (slash = whole.find('/', slash + 1)) != std::string::npos;) {
    places.emplace_back(whole.substr(slash));
    places.emplace_back(whole.substr(slash + 1));
  }
  std::erase_if(places, [](const fs::path& place) { return !is_readable(place); });
  return places;
}

}  // namespace

// The first with the right stamp or else the first, which will be refused for its stamp.
std::string find_gcov_notes(const std::string& path, std::string_view data) {
  const uint32_t stamp = gcov::stamp_of(path, data);
  const std::vector<fs::path> places = existing_notes_for(path);
  if (places.empty()) {
    fail("{}: its notes file {} is missing: compile with -ftest-coverage (or --coverage) to get it",
         path, fs::path(path).replace_extension(".gcno").native());
  }
  const auto matching = std::ranges::find_if(places, [&](const fs::path& place) {
    const std::string notes = read_file(place);
    return is_gcov_notes(notes) && gcov::stamp_of(place.native(), notes) == stamp;
  });
  return matching != places.end() ? *matching : places.front();
}

// The magic number is a word in the byte order of the CPU that wrote it.
bool is_gcov_notes(std::string_view bytes) {
  return bytes.starts_with("oncg") || (bytes.starts_with("gcno") && bytes.find('\0') < 32);
}
bool is_gcov_data(std::string_view bytes) {
  // An AutoFDO profile has the same magic number, and a small number for a version.
  const bool is_feedback = bytes.size() >= 8 && bytes.substr(5, 3) == std::string_view("\0\0\0", 3);
  if (is_feedback) return false;
  return bytes.starts_with("adcg") || (bytes.starts_with("gcda") && bytes.find('\0') < 32);
}

Profile read_gcov(const std::string& path, std::string_view bytes) {
  if (is_gcov_data(bytes)) {
    const std::string notes_path = find_gcov_notes(path, bytes);
    return gcov_profile({notes_path, read_file(notes_path)}, {path, bytes});
  }
  const std::string data_path = fs::path(path).replace_extension(".gcda");
  std::error_code ignored;
  if (!fs::exists(data_path, ignored)) return gcov_profile({path, bytes}, {});
  const std::string data = read_file(data_path);
  if (data.empty()) fail("{}: the file is empty", data_path);
  return gcov_profile({path, bytes}, {data_path, data});
}

std::vector<std::string> without_paired_notes(std::vector<std::string> paths) {
  std::error_code ignored;
  std::set<fs::path> paired;
  for (const std::string& path : paths) {
    if (!path.ends_with(".gcda")) continue;
    const std::vector<fs::path> places = existing_notes_for(path);
    if (!places.empty()) paired.insert(fs::weakly_canonical(places.front(), ignored));
  }
  std::erase_if(paths, [&](const std::string& path) {
    return path.ends_with(".gcno") && paired.contains(fs::weakly_canonical(path, ignored));
  });
  return paths;
}

}  // namespace tally

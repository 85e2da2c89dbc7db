#include "symbols/source_files.h"

#include "symbols/debuginfod.h"

#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally {
namespace {

constexpr off_t largest_source = off_t{256} << 20;

// A profile may name anything as a source, a device or a pipe too.
std::optional<std::string> read_source(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
      status.st_size > largest_source) {
    return std::nullopt;
  }
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void add_path_ends(std::vector<std::string>& paths, const std::string& folder,
                   std::string_view path) {
  for (size_t start = 0; start < path.size(); ++start) {
    if (path[start] != '/' && (start == 0 || path[start - 1] == '/')) {
      paths.push_back(join_path(folder, path.substr(start)));
    }
  }
}

}  // namespace

uint64_t hash_source(std::string_view text) {
  return std::max<uint64_t>(XXH64(text.data(), text.size(), 0), 1);
}

uint64_t hash_source_file(const std::string& path) {
  const std::optional<std::string> text = read_source(path);
  return text ? hash_source(*text) : 0;
}

namespace {

struct SourcePlaces {
  std::vector<std::string> paths;
  size_t trusted = 0;  // so many come first; the rest count only if the hash proves them right
};

SourcePlaces places_of(const SourceFile& file, const std::vector<std::string>& folders) {
  std::vector<std::string> paths = {file.path};
  for (const std::string& folder : folders) add_path_ends(paths, folder, file.path);
  const size_t trusted = paths.size();
  if (file.hash != 0) add_path_ends(paths, "", file.path);
  return {std::move(paths), trusted};
}

}  // namespace

SourceText find_source(const SourceFile& file, const std::vector<std::string>& folders) {
  const auto [paths, trusted] = places_of(file, folders);
  SourceText first;
  for (size_t i = 0; i < paths.size(); ++i) {
    std::optional<std::string> text = read_source(paths[i]);
    if (!text) continue;
    if (file.hash == 0) return {SourceText::State::unchecked, paths[i], std::move(*text)};
    if (file.hash == hash_source(*text)) {
      return {SourceText::State::unchanged, paths[i], std::move(*text)};
    }
    if (i < trusted && first.state == SourceText::State::missing) {
      first = {SourceText::State::changed, paths[i], std::move(*text)};
    }
  }
  // The server goes by the build id, so it has the text that was compiled.
  const std::optional<std::string> copy = download_source(file.path);
  std::optional<std::string> text = copy ? read_source(*copy) : std::nullopt;
  if (!text || (file.hash != 0 && file.hash != hash_source(*text))) return first;
  return {SourceText::State::unchanged, file.path, std::move(*text)};
}

bool may_have_source(const SourceFile& file, const std::vector<std::string>& folders) {
  const std::vector<std::string> paths = places_of(file, folders).paths;
  return is_source_on_offer(file.path) || std::ranges::any_of(paths, [](const std::string& path) {
           std::error_code ignored;
           return std::filesystem::is_regular_file(path, ignored);
         });
}

std::string join_path(std::string_view folder, std::string_view path) {
  return (std::filesystem::path(folder) / path).lexically_normal();
}

}  // namespace tally

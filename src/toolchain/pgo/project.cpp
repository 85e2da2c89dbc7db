#include "toolchain/pgo/project.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally::pgo {
namespace {

namespace fs = std::filesystem;

using ProductList = std::vector<std::string> Products::*;

// The list that a file belongs in, or null if no compiler or linker wrote it.
ProductList list_for(const fs::path& path) {
  if (path.extension() == ".gcno") return &Products::notes;
  if (path.extension() == ".lo") return &Products::objects;  // libtool's stand-in for an object
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char bytes[EI_NIDENT + sizeof(Elf64_Half)] = {};
  if (!file || read(file.get(), bytes, sizeof bytes) != sizeof bytes) return nullptr;
  const std::string_view start(bytes, sizeof bytes);
  if (start.starts_with("!<arch>\n/") || start.starts_with("BC\xc0\xde")) return &Products::objects;
  if (!start.starts_with(ELFMAG)) return nullptr;
  const int type = bytes[EI_NIDENT] | bytes[EI_NIDENT + 1];  // in either byte order
  return type == ET_REL ? &Products::objects : &Products::binaries;
}

struct CompiledFile {
  ProductList list;
  fs::file_time_type time;
};

std::map<std::string, CompiledFile> compiled_files(const fs::path& skipped) {
  std::map<std::string, CompiledFile> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(fs::current_path(),
                                              fs::directory_options::skip_permission_denied, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code ignored;
    if (entry->path() == skipped || entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else if (!entry->is_symlink(ignored) && entry->is_regular_file(ignored)) {
      if (const ProductList list = list_for(entry->path())) {
        files[entry->path()] = {list, entry->last_write_time(ignored)};
      }
    }
  }
  return files;
}

// Make does not notice that flags have changed. So for the time of a build, compiled files are
// dated before every source. Those that the build leaves alone get their dates back.
class Rebuild {
public:
  explicit Rebuild(std::string skipped)
      : skipped_(std::move(skipped)), before_(compiled_files(skipped_)) {
    for (const auto& [path, file] : before_) set_time(path, long_ago());
  }
  Rebuild(const Rebuild&) = delete;
  Rebuild& operator=(const Rebuild&) = delete;
  ~Rebuild() {
    for (const auto& [path, file] : before_) {
      std::error_code ignored;
      if (fs::last_write_time(path, ignored) == long_ago()) set_time(path, file.time);
    }
  }

  Products products() const {
    Products products;
    for (const auto& [path, file] : compiled_files(skipped_)) {
      const auto old = before_.find(path);
      if (file.time != long_ago() && (old == before_.end() || old->second.time != file.time)) {
        (products.*file.list).push_back(path);
      }
    }
    return products;
  }

private:
  static fs::file_time_type long_ago() {
    using namespace std::chrono;
    return file_clock::from_sys(sys_seconds(sys_days(year(1981) / 1 / 1)));
  }
  static void set_time(const std::string& path, fs::file_time_type time) {
    std::error_code ignored;
    fs::last_write_time(path, time, ignored);
  }

  std::string skipped_;
  std::map<std::string, CompiledFile> before_;
};

// A default that make drops once the variable is set, as `CFLAGS ?= -O2` is, does not count.
bool chooses_optimisation(const std::string& build) {
  if (build.find("-O") != std::string::npos) return true;
  for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
    if (access(name, R_OK) != 0) continue;
    const std::string text = read_file(name);
    return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
      line = line.substr(0, line.find('#'));
      const bool has_level = line.find(" -O") != line.npos || line.find("=-O") != line.npos;
      return has_level && line.find("?=") == line.npos;
    });
  }
  return false;
}

}  // namespace

bool Products::mention(std::string_view text) const {
  const auto has_text = [&](const std::string& path) {
    return read_file(path).find(text) != std::string::npos;
  };
  return std::ranges::any_of(objects, has_text) || std::ranges::any_of(binaries, has_text);
}

Project::Project(const PgoOptions& options, std::string folder)
    : options_(options),
      folder_(std::move(folder)),
      default_flags_(chooses_optimisation(options.build) ? "" : "-O2") {}

Environment Project::variables(const std::string& flags, bool also_for_fortran) const {
  Environment variables;
  for (const std::string name : {"CFLAGS", "CXXFLAGS", "FFLAGS", "LDFLAGS"}) {
    const char* given = std::getenv(name.c_str());
    const std::string own = given != nullptr ? given : name == "LDFLAGS" ? "" : default_flags_;
    variables[name] = trim(name == "FFLAGS" && !also_for_fortran ? own : own + " " + flags);
  }
  return variables;
}

Products Project::build(std::string_view what, const Environment& variables,
                        std::string_view evidence) const {
  options_.announce(fmt::format("{}: CFLAGS='{}'", what, variables.at("CFLAGS")));
  if (!options_.clean.empty()) {
    const ExitStatus status = run_step({shell(options_.clean), variables});
    if (!status.succeeded())
      options_.warn(fmt::format("'{}' {}", options_.clean, ending_of(status)));
  }
  const Rebuild rebuild(folder_);
  const ExitStatus status = run_step({shell(options_.build), variables});
  if (!status.succeeded()) fail("the {} failed: '{}' {}", what, options_.build, ending_of(status));
  Products products = rebuild.products();
  if (products.empty()) {
    fail(
        "the {} compiled nothing in or below this folder: run tally above the build's folder, or "
        "give a --clean command",
        what);
  }
  if (!evidence.empty() && !products.mention(evidence)) {
    fail(
        "the {} ignored the flags in CFLAGS, CXXFLAGS, FFLAGS and LDFLAGS: use += in a Makefile, "
        "--clean for a build that caches them, or --build 'make CFLAGS=\"$CFLAGS\"'",
        what);
  }
  return products;
}

std::vector<std::string> files_below(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (entry.path().native().ends_with(suffix)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace tally::pgo

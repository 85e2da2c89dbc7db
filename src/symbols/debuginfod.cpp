#include "symbols/debuginfod.h"

#include <dlfcn.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

using DownloadClock = std::chrono::steady_clock;

// The calls of <elfutils/debuginfod.h>. The library is loaded only when it is needed, since with
// libcurl it takes longer to load than tally takes to start.
struct ClientLibrary {
  using Progress = int (*)(void* client, long done, long total);

  template <class Call>
  Call* find(const char* name) const {
    return handle != nullptr ? reinterpret_cast<Call*>(dlsym(handle, name)) : nullptr;
  }

  void* handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
  void* (*begin)() = find<void*()>("debuginfod_begin");
  void (*set_progress)(void*, Progress) = find<void(void*, Progress)>("debuginfod_set_progressfn");
  const char* (*url)(void*) = find<const char*(void*)>("debuginfod_get_url");
  using FindFile = int(void*, const char*, int, char**);
  FindFile* find_debug_file = find<FindFile>("debuginfod_find_debuginfo");
  FindFile* find_program = find<FindFile>("debuginfod_find_executable");
  using FindSource = int(void*, const char*, int, const char*, char**);
  FindSource* find_source = find<FindSource>("debuginfod_find_source");
};

std::chrono::seconds download_time_limit() {
  constexpr uint64_t usual = 60;
  constexpr uint64_t longest = 86'400;
  const char* setting = std::getenv("TALLY_DEBUGINFOD_SECONDS");
  if (setting == nullptr) return std::chrono::seconds(usual);
  const std::optional<uint64_t> seconds = parse_unsigned(trim(setting));
  if (!seconds) fail("TALLY_DEBUGINFOD_SECONDS={}: expected a whole number", setting);
  return std::chrono::seconds(std::min(*seconds, longest));
}

// One for the process, as its time limit is.
class Downloads {
public:
  std::mutex mutex;
  WarningHandler say = [](const std::string&) {};
  std::map<std::string, std::optional<std::string>> debug_files;  // by build id
  std::map<std::string, std::string> builds_of_sources;

  // `find` is given the library, the client and where to put the path.
  std::optional<std::string> fetch(std::string what, const auto& find) {
    if (has_given_up_ || (client_ == nullptr && !connect())) return std::nullopt;
    what_ = std::move(what);
    began_ = last_told_ = DownloadClock::now();
    char* path = nullptr;
    // A newer client reports no progress until a server answers, but heeds this variable.
    constexpr const char* limit = "DEBUGINFOD_MAXTIME";
    const bool sets_limit = std::getenv(limit) == nullptr;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time_left_).count() + 1;
    if (sets_limit) setenv(limit, std::to_string(seconds).c_str(), 0);
    const int result = find(*library_, client_, &path);
    if (sets_limit) unsetenv(limit);
    const std::unique_ptr<char, decltype(&std::free)> owner(path, std::free);
    const Descriptor file(result);
    time_left_ -= DownloadClock::now() - began_;
    if (file) {
      if (library_->url(client_) != nullptr) say("fetched " + what_);
      return path;
    }
    if (time_left_ <= DownloadClock::duration::zero()) {
      give_up("its time is up; TALLY_DEBUGINFOD_SECONDS gives it more");
    } else if (result != -ENOENT) {
      give_up(std::strerror(-result));
    }
    return std::nullopt;
  }

  static Downloads& instance() {
    static Downloads downloads;
    return downloads;
  }

private:
  bool connect() {
    time_left_ = download_time_limit();
    library_.emplace();
    if (library_->url != nullptr) client_ = library_->begin();
    if (client_ == nullptr) {
      give_up("its client, libdebuginfod.so.1, is not installed");
      return false;
    }
    library_->set_progress(client_, [](void*, long done, long total) {
      return instance().goes_on(done, total) ? 0 : 1;
    });
    return true;
  }

  bool goes_on(long done, long total) {
    constexpr std::chrono::seconds pause{2};
    const auto now = DownloadClock::now();
    if (now - last_told_ >= pause) {
      last_told_ = now;
      say(total > 0 ? fmt::format("fetching {}: {}", what_, format_share(done, total))
                    : "waiting for " + what_);
    }
    return now - began_ < time_left_;
  }

  void give_up(std::string_view cause) {
    has_given_up_ = true;
    say(fmt::format("going on without debuginfod: {}", cause));
  }

  std::optional<ClientLibrary> library_;
  void* client_ = nullptr;
  bool has_given_up_ = false;
  std::string what_;
  DownloadClock::duration time_left_{};
  DownloadClock::time_point began_;
  DownloadClock::time_point last_told_;
};

// Holds the lock until the end of its full expression or scope.
class LockedDownloads {
public:
  Downloads* operator->() const { return &Downloads::instance(); }

private:
  std::scoped_lock<std::mutex> lock_{Downloads::instance().mutex};
};

}  // namespace

void report_downloads_to(WarningHandler handler) { LockedDownloads()->say = std::move(handler); }

bool may_download() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  return servers != nullptr && !trim(servers).empty();
}

void download_debug_file(const std::string& build_id, const std::string& name) {
  const LockedDownloads downloads;
  if (!may_download() || build_id.empty() || downloads->debug_files.contains(build_id)) return;
  downloads->debug_files[build_id] = downloads->fetch(
      "the debug file of " + printable(name), [&](auto& library, void* client, char** path) {
        return library.find_debug_file(client, build_id.c_str(), 0, path);
      });
}

std::optional<std::string> download_program(const std::string& build_id, const std::string& name) {
  if (!may_download() || build_id.empty()) return std::nullopt;
  return LockedDownloads()->fetch(printable(name), [&](auto& library, void* client, char** path) {
    return library.find_program(client, build_id.c_str(), 0, path);
  });
}

std::optional<std::string> downloaded_debug_file(const std::string& build_id) {
  const LockedDownloads downloads;
  const auto found = downloads->debug_files.find(build_id);
  return found != downloads->debug_files.end() ? found->second : std::nullopt;
}

void offer_source(const std::string& path, const std::string& build_id) {
  if (path.starts_with('/')) LockedDownloads()->builds_of_sources.try_emplace(path, build_id);
}

bool is_source_on_offer(const std::string& path) {
  return LockedDownloads()->builds_of_sources.contains(path);
}

std::optional<std::string> download_source(const std::string& path) {
  const LockedDownloads downloads;
  const auto build = downloads->builds_of_sources.find(path);
  if (build == downloads->builds_of_sources.end()) return std::nullopt;
  return downloads->fetch(printable(path), [&](auto& library, void* client, char** copy) {
    return library.find_source(client, build->second.c_str(), 0, path.c_str(), copy);
  });
}

}  // namespace tally

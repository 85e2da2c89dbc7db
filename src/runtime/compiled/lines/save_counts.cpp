#include "runtime/compiled/lines/save_counts.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace tally::compiled {
namespace {

constexpr char count_suffix[] = ".cnt";
constexpr int count_suffix_size = sizeof count_suffix - 1;

// [FOLDER/]NAME[.PID][.cnt]
const char* count_file_path(const ThisModule& module, const Profopts& options) {
  const bool is_named = *options.file != '\0' && !module.is_shared_object;
  const char* name = is_named ? options.file : module.name;
  int stem_size = static_cast<int>(std::strlen(name));
  const char* suffix = is_named ? "" : count_suffix;
  if (is_named && stem_size > count_suffix_size &&
      std::strcmp(name + stem_size - count_suffix_size, count_suffix) == 0) {
    stem_size -= count_suffix_size;
    suffix = count_suffix;
  }
  char process[16] = "";
  if (options.names_process) std::snprintf(process, sizeof process, ".%d", getpid());
  const char* folder = *name == '/' ? "" : options.folder;
  static char path[2 * PATH_MAX + 32];
  std::snprintf(path, sizeof path, "%s%s%.*s%s%s", folder, *folder != '\0' ? "/" : "", stem_size,
                name, process, suffix);
  return path;
}

struct SaveResult {
  bool has_old_counts = false;  // in the image
  const char* failed_to = nullptr;
  const char* cause = nullptr;
};

SaveResult write_image(CountImage& image, const char* path, bool has_old_counts) {
  image.seal();
  if (replace_file(path, image.bytes().data(), image.bytes().size())) return {has_old_counts};
  return {has_old_counts, "write", std::strerror(errno)};
}

SaveResult update_file(CountImage& image, const char* path, bool merges) {
  const LockedFile old(path);
  if (old.error() != 0 && merges) return {false, "merge", std::strerror(old.error())};
  const bool adds = old.size() != 0 && (merges || is_own_count_file(old.data(), old.size()));
  const char* obstacle = adds ? image.add_file(old.data(), old.size()) : nullptr;
  if (obstacle != nullptr) return {false, "merge", obstacle};
  return write_image(image, path, adds);
}

void save_elsewhere(CountImage& image, const ThisModule& module, const char* path,
                    const SaveResult& failure) {
  const char* folder = secure_getenv("TMPDIR");
  static char spare[PATH_MAX];
  std::snprintf(spare, sizeof spare, "%s/%s.XXXXXX%s",
                folder != nullptr && *folder != '\0' ? folder : "/var/tmp", module.name,
                count_suffix);
  image.seal();
  if (write_unique_file(spare, count_suffix_size, image.bytes().data(), image.bytes().size())) {
    say("%s: cannot %s: %s; %s are in %s", path, failure.failed_to, failure.cause,
        failure.has_old_counts ? "its counts plus this run's" : "this run's counts", spare);
  } else {
    say("%s: cannot %s: %s; this run's counts are lost, since TMPDIR fails too: %s: %s", path,
        failure.failed_to, failure.cause, spare, std::strerror(errno));
  }
}

}  // namespace

void save_counts(CountImage& image, const ThisModule& module, const Profopts& options) {
  const char* path = count_file_path(module, options);
  if (module.is_in_forked_child() && !options.merges && !options.names_process) {
    say("warning: %s: forked process %d and its parent overwrite each other's counts; set "
        "PROFOPTS=pid=y or PROFOPTS=merge=y",
        path, getpid());
  }
  const SaveResult result = options.merges || module.is_shared_object
                                ? update_file(image, path, options.merges)
                                : write_image(image, path, false);
  if (result.cause != nullptr) return save_elsewhere(image, module, path, result);
  if (options.announces) {
    say("line counts %s %s", result.has_old_counts ? "merged into" : "saved in", path);
  }
}

}  // namespace tally::compiled

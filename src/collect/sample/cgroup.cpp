#include "collect/sample/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/proc_files.h"

namespace tally {
namespace {

// perf events follow the unified hierarchy, unless their controller is mounted by itself.
std::string perf_hierarchy() {
  std::string folder;
  FILE* mounts = setmntent("/proc/self/mounts", "re");
  if (mounts == nullptr) return folder;
  while (const mntent* mount = getmntent(mounts)) {
    const std::string_view type = mount->mnt_type;
    const bool is_own = type == "cgroup" && hasmntopt(mount, "perf_event") != nullptr;
    if (is_own || (type == "cgroup2" && folder.empty())) folder = mount->mnt_dir;
  }
  endmntent(mounts);
  return folder;
}

std::string cgroup_folder(const std::string& name) {
  const std::string hierarchy = perf_hierarchy();
  if (hierarchy.empty()) fail("{}: no cgroup hierarchy with perf events is mounted", name);
  std::string folder = name.starts_with(hierarchy) ? name : hierarchy + "/" + name;
  if (access((folder + "/cgroup.procs").c_str(), F_OK) != 0) {
    fail("{}: no such cgroup in {}; /proc/PID/cgroup names that of a process", name, hierarchy);
  }
  return folder;
}

std::vector<std::string> subfolders_of(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  return names;
}

void add_if_process(std::string_view number, std::vector<pid_t>& processes) {
  if (const auto id = parse_unsigned(number)) processes.push_back(static_cast<pid_t>(*id));
}

void add_members(const std::string& folder, std::vector<pid_t>& processes) {
  const std::string lines = read_kernel_file(folder + "/cgroup.procs").value_or("");
  for (const std::string_view line : split(lines, '\n')) add_if_process(line, processes);
  for (const std::string& child : subfolders_of(folder)) {
    add_members(fmt::format("{}/{}", folder, child), processes);
  }
}

}  // namespace

Descriptor open_cgroup(const std::string& name) {
  Descriptor folder(open(cgroup_folder(name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) fail_with_errno(name, "open the cgroup");
  return folder;
}

std::vector<pid_t> processes_in_cgroup(const std::string& name) {
  std::vector<pid_t> processes;
  if (name.empty()) {
    for (const std::string& entry : subfolders_of("/proc")) add_if_process(entry, processes);
  } else {
    add_members(cgroup_folder(name), processes);
  }
  return processes;
}

}  // namespace tally

#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"

namespace tally {

// `name` is a cgroup's folder, or its path in the hierarchy as /proc/PID/cgroup shows it.
// Throws if there is none.
Descriptor open_cgroup(const std::string& name);

// The processes in a cgroup and below it or, for an empty name, all processes.
std::vector<pid_t> processes_in_cgroup(const std::string& name);

}  // namespace tally

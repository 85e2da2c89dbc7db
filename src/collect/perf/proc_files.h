#pragma once

// What /proc says about processes, any of which may end at any moment.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "symbols/memory_map.h"

namespace tally {

// A file of /proc or /sys, or nothing if it cannot be read.
std::optional<std::string> read_kernel_file(const std::string& path);

// These are empty for a process that is gone.
std::vector<pid_t> threads_of(pid_t process);
std::vector<std::string> command_of(pid_t process);
std::string name_of_thread(pid_t thread);
std::vector<MappedCode> memory_map_of(pid_t process);

// The thread itself if it is gone.
pid_t process_of(pid_t thread);
uint64_t peak_resident_bytes_of(pid_t process);  // 0 if it is gone
bool handles_signal(pid_t thread, int signal);
// Whether one that it handles is pending, and not blocked.
bool has_signal_to_handle(pid_t thread);

struct ProcessStatus {
  char state = 0;  // 'R' running, 'S' or 'D' waiting, 'Z' ended, and so on
  pid_t parent = 0;
  uint64_t threads = 0;
  uint64_t user_time = 0;  // nanoseconds, with the children that it has waited for
  uint64_t kernel_time = 0;
  int64_t start_date = 0;  // seconds since the epoch, rounded down
};
std::optional<ProcessStatus> status_of(pid_t process);

// The process itself, or another of its threads if the first has ended and /proc shows no memory
// for it.
pid_t live_thread_of(pid_t process);
// Whether all its threads have, even if it has not been waited for.
bool has_process_ended(pid_t process);

// Throws a message that says what to do unless the number is a live process that we may inspect.
void check_attachable(uint64_t process);

}  // namespace tally

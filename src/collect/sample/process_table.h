#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "collect/sample/address_space.h"
#include "collect/sample/code_file.h"
#include "profile/profile.h"

namespace tally {

// A thread, as the kernel numbers it.
struct Task {
  pid_t process = 0;
  pid_t thread = 0;
};

// The sampled processes and threads, as of the last thing that it was told. One that it has not
// been told of is looked up in /proc. Only those with samples get rows in the profile.
class ProcessTable {
public:
  ProcessTable(Profile& profile, RunId run) : profile_(profile), run_(run) {}

  // A child of ours that is about to execute `command`.
  void launched(pid_t process, const std::vector<std::string>& command);
  void created(Task parent, Task child);
  // A new thread or process whose parent is unknown.
  void appeared(Task task);
  void executed(pid_t process, const std::string& name);
  void renamed(Task task, const std::string& name);
  void ended(Task task);
  void mapped(pid_t process, const MappedCode& mapping);
  // Forgets what was known of the mappings, and asks /proc.
  void read_mappings(pid_t process);
  void read_all_mappings();

  const AddressSpace& space_of(pid_t process) { return state_of(process).space; }
  ThreadId row_of(Task task);
  CodeFiles& files() { return files_; }

private:
  struct ProcessState {
    AddressSpace space;
    std::unordered_set<pid_t> live_threads;
    pid_t parent = 0;
    bool awaits_first_exec = false;
    ProcessId row;
  };
  struct ThreadState {
    std::string name;
    ThreadId row;
  };

  ProcessState& state_of(pid_t process);
  ThreadState& state_of(Task task);
  void add_mapping(AddressSpace& space, pid_t process, const MappedCode& mapping);
  AddressSpace current_space(pid_t process);
  ProcessId row_of(pid_t process);

  Profile& profile_;
  RunId run_;
  CodeFiles files_;
  std::unordered_map<pid_t, ProcessState> processes_;
  std::unordered_map<pid_t, ThreadState> threads_;
};

}  // namespace tally

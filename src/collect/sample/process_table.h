#pragma once

#include <sys/types.h>

#include <set>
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
// been told of is looked up in /proc, unless the run is past.
class ProcessTable {
public:
  // `lists_all` gives rows in the profile even to those without samples, so that a join with
  // another run can tell which is which.
  ProcessTable(Profile& profile, RunId run, bool lists_all, const PastRun* past)
      : profile_(profile), run_(run), lists_all_(lists_all), past_(past) {}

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
  // Call it at the end. Returns how many threads it has known.
  size_t list_living_threads();
  const std::set<std::string>& mapped_files() const { return mapped_files_; }
  // Empty if the process has mapped none.
  std::string jitdump_of(pid_t process) const;

private:
  struct ProcessState {
    AddressSpace space;
    std::unordered_set<pid_t> live_threads;
    pid_t parent = 0;
    bool awaits_first_exec = false;
    std::vector<std::string> command;  // empty until it is known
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
  void learn_command(pid_t process);
  void list(Task task);

  Profile& profile_;
  RunId run_;
  bool lists_all_;
  const PastRun* past_;
  CodeFiles files_;
  std::unordered_map<pid_t, std::string> jitdumps_;
  std::set<std::string> mapped_files_;
  std::unordered_map<pid_t, ProcessState> processes_;
  std::unordered_map<pid_t, ThreadState> threads_;
};

}  // namespace tally

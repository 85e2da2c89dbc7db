#pragma once

// Puts the heap recorder into a process that has just executed a program. The process is traced
// only for that moment, and its environment and descriptors stay as they are.

#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "recording/heap/session.h"
#include "symbols/elf_file.h"

namespace tally {

class Injector : public std::enable_shared_from_this<Injector> {
public:
  explicit Injector(std::string session_path);

  // Where patched functions jump to.
  uint64_t hook_routine() const { return image_.hook_routine; }

  // In a child of tally's, right before its exec. Returns 0, or why it cannot be traced.
  static int ask_to_be_traced();
  // Takes that child from its exec to its first instruction, and lets it go.
  void start_child(const std::string& program);
  // Follows a thread through its next exec, in the background. `resume` is called once it may go
  // on.
  void follow_exec(pid_t thread, const std::string& program, const std::function<void()>& resume);

  void note_unrecorded(const std::string& program, std::string_view cause);
  std::set<std::string> warnings() const;

private:
  void trace_through_exec(pid_t thread, const std::string& program,
                          const std::function<void()>& resume);
  void inject_and_detach(pid_t process, const std::string& program, uint64_t signal_mask);
  void inject(pid_t process) const;

  const std::string session_path_;
  const ElfFile recorder_;
  heap::ImageHeader image_{};
  mutable std::mutex mutex_;
  std::set<std::string> warnings_;
};

// Whether tracing would cost the program the privileges that its file grants.
bool grants_privileges(const std::string& path);

}  // namespace tally

#include "collect/sample/process_table.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "collect/perf/proc_files.h"

namespace tally {

void ProcessTable::launched(pid_t process, const std::vector<std::string>& command) {
  const ProcessId row = profile_.processes.add(
      {run_, static_cast<uint32_t>(process), static_cast<uint32_t>(getpid()), command});
  processes_[process] = {
      .live_threads = {process}, .parent = getpid(), .awaits_first_exec = true, .row = row};
  threads_[process] = {std::string(base_name(command.front()))};
}

void ProcessTable::created(Task parent, Task child) {
  threads_[child.thread] = {state_of(parent).name};
  if (child.process == child.thread) {
    processes_[child.process] = {.space = space_of(parent.process), .parent = parent.process};
  }
  state_of(child.process).live_threads.insert(child.thread);
}

void ProcessTable::appeared(Task task) {
  threads_.erase(task.thread);
  if (task.process == task.thread) {
    processes_.erase(task.process);
  } else {
    state_of(task.process).live_threads.insert(task.thread);
  }
}

void ProcessTable::executed(pid_t process, const std::string& name) {
  ProcessState& state = processes_[process];
  if (std::exchange(state.awaits_first_exec, false)) return renamed({process, process}, name);
  state = {.live_threads = {process}, .parent = state.parent};
  threads_[process] = {name};
}

void ProcessTable::renamed(Task task, const std::string& name) {
  ThreadState& state = threads_[task.thread];
  state.name = name;
  if (state.row) profile_.threads[state.row].name = name;
}

// The entries stay, since the kernel may yet be sampled while it cleans up.
void ProcessTable::ended(Task task) {
  ProcessState& state = processes_[task.process];
  state.live_threads.erase(task.thread);
  if (state.live_threads.empty()) state.space = {};
}

void ProcessTable::mapped(pid_t process, const MappedCode& mapping) {
  add_mapping(state_of(process).space, process, mapping);
}

void ProcessTable::read_mappings(pid_t process) {
  const bool is_known = processes_.contains(process);
  ProcessState& state = state_of(process);
  if (is_known) state.space = current_space(process);
}

void ProcessTable::read_all_mappings() {
  for (auto& [process, state] : processes_) {
    if (!state.live_threads.empty()) state.space = current_space(process);
  }
}

ThreadId ProcessTable::row_of(Task task) {
  ThreadState& state = state_of(task);
  const ProcessId process = row_of(task.process);
  if (!state.row || profile_.threads[state.row].process != process) {
    state.row = profile_.threads.add({process, static_cast<uint32_t>(task.thread), state.name});
  }
  return state.row;
}

ProcessId ProcessTable::row_of(pid_t process) {
  ProcessState& state = state_of(process);
  if (state.row) return state.row;
  // By now the process may have ended, or have gone on to another program.
  const std::string& name = state_of({process, process}).name;
  std::vector<std::string> command = command_of(process);
  if (command.empty() || name_of_thread(process) != name) command = {name};
  state.row = profile_.processes.add(
      {run_, static_cast<uint32_t>(process), static_cast<uint32_t>(state.parent), command});
  return state.row;
}

ProcessTable::ProcessState& ProcessTable::state_of(pid_t process) {
  const auto [entry, is_new] = processes_.try_emplace(process);
  ProcessState& state = entry->second;
  if (is_new) {
    const std::vector<pid_t> threads = threads_of(process);
    state.live_threads.insert(threads.begin(), threads.end());
    state.parent = status_of(process).value_or(ProcessStatus{}).parent;
    state.space = current_space(process);
  }
  return state;
}

ProcessTable::ThreadState& ProcessTable::state_of(Task task) {
  const auto [entry, is_new] = threads_.try_emplace(task.thread);
  if (is_new) entry->second.name = name_of_thread(task.thread);
  return entry->second;
}

void ProcessTable::add_mapping(AddressSpace& space, pid_t process, const MappedCode& mapping) {
  CodeFile& file = files_.open(process, mapping);
  const bool is_generated = &file == &files_.generated();
  const uint64_t bias = is_generated ? 0 : mapping.start - file.address_of_offset(mapping.offset);
  space.add({mapping.start, mapping.end, bias, &file});
}

AddressSpace ProcessTable::current_space(pid_t process) {
  const pid_t reader = live_thread_of(process);
  const std::string lines = read_kernel_file(fmt::format("/proc/{}/maps", reader)).value_or("");
  AddressSpace space;
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto mapping = parse_mapped_code(line)) add_mapping(space, reader, *mapping);
  }
  return space;
}

}  // namespace tally

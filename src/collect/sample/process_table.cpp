#include "collect/sample/process_table.h"

#include <unistd.h>

#include "base/text.h"
#include "collect/perf/proc_files.h"
#include "symbols/jitdump.h"

namespace tally {

void ProcessTable::launched(pid_t process, const std::vector<std::string>& command) {
  const ProcessId row = profile_.processes.add(
      {run_, static_cast<uint32_t>(process), static_cast<uint32_t>(getpid()), command});
  processes_[process] = {.live_threads = {process},
                         .parent = getpid(),
                         .awaits_first_exec = true,
                         .command = command,
                         .row = row};
  threads_[process] = {std::string(base_name(command.front()))};
}

void ProcessTable::created(Task parent, Task child) {
  threads_[child.thread] = {state_of(parent).name};
  if (child.process == child.thread) {
    const ProcessState& source = state_of(parent.process);
    processes_[child.process] = {
        .space = source.space, .parent = parent.process, .command = source.command};
  }
  state_of(child.process).live_threads.insert(child.thread);
}

void ProcessTable::appeared(Task task) {
  threads_.erase(task.thread);
  if (task.process == task.thread) {
    processes_.erase(task.process);
  }
  state_of(task.process).live_threads.insert(task.thread);
  state_of(task);
  learn_command(task.process);
}

void ProcessTable::executed(pid_t process, const std::string& name) {
  ProcessState& state = processes_[process];
  if (std::exchange(state.awaits_first_exec, false)) return renamed({process, process}, name);
  if (!state.live_threads.empty()) list({process, process});
  state = {.live_threads = {process}, .parent = state.parent};
  threads_[process] = {name};
  learn_command(process);
}

void ProcessTable::renamed(Task task, const std::string& name) {
  ThreadState& state = threads_[task.thread];
  state.name = name;
  if (state.row) profile_.threads[state.row].name = name;
}

// The entries stay, since the kernel may yet be sampled while it cleans up.
void ProcessTable::ended(Task task) {
  list(task);
  ProcessState& state = processes_[task.process];
  state.live_threads.erase(task.thread);
  if (state.live_threads.empty()) state.space = {};
}

void ProcessTable::mapped(pid_t process, const MappedCode& mapping) {
  add_mapping(state_of(process).space, process, mapping);
  learn_command(process);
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
  learn_command(process);
  state.row = profile_.processes.add(
      {run_, static_cast<uint32_t>(process), static_cast<uint32_t>(state.parent),
       state.command.empty() ? std::vector{state_of({process, process}).name} : state.command});
  return state.row;
}

// /proc may not show it yet, and by now the process may have ended or gone on to another program.
void ProcessTable::learn_command(pid_t process) {
  std::vector<std::string>& known = state_of(process).command;
  if (!known.empty() || past_ != nullptr) return;
  std::vector<std::string> command = command_of(process);
  if (name_of_thread(process) == state_of({process, process}).name) known = std::move(command);
}

void ProcessTable::list(Task task) {
  constexpr size_t most_rows = 10'000;
  if (lists_all_ && profile_.threads.size() < most_rows) row_of(task);
}

size_t ProcessTable::list_living_threads() {
  for (const auto& [process, state] : processes_) {
    for (const pid_t thread : state.live_threads) list({process, thread});
  }
  return threads_.size();
}

ProcessTable::ProcessState& ProcessTable::state_of(pid_t process) {
  const auto [entry, is_new] = processes_.try_emplace(process);
  ProcessState& state = entry->second;
  if (is_new && past_ == nullptr) {
    const std::vector<pid_t> threads = threads_of(process);
    state.live_threads.insert(threads.begin(), threads.end());
    state.parent = status_of(process).value_or(ProcessStatus{}).parent;
    state.space = current_space(process);
  }
  return state;
}

ProcessTable::ThreadState& ProcessTable::state_of(Task task) {
  const auto [entry, is_new] = threads_.try_emplace(task.thread);
  if (is_new && past_ == nullptr) entry->second.name = name_of_thread(task.thread);
  return entry->second;
}

void ProcessTable::add_mapping(AddressSpace& space, pid_t process, const MappedCode& mapping) {
  if (is_jitdump_path(mapping.path)) {
    jitdumps_[process] = mapping.path;
    return;
  }
  CodeFile& file = past_ != nullptr ? files_.open(*past_, mapping) : files_.open(process, mapping);
  const bool is_generated = file.is_generated();
  const uint64_t bias = is_generated ? 0 : mapping.start - file.address_of_offset(mapping.offset);
  if (mapping.is_file()) mapped_files_.insert(mapping.path);
  space.add({mapping.start, mapping.end, bias, &file});
}

std::string ProcessTable::jitdump_of(pid_t process) const {
  const auto found = jitdumps_.find(process);
  return found != jitdumps_.end() ? found->second : "";
}

AddressSpace ProcessTable::current_space(pid_t process) {
  const pid_t reader = live_thread_of(process);
  AddressSpace space;
  for (const MappedCode& mapping : memory_map_of(reader)) {
    if (mapping.is_executable) add_mapping(space, reader, mapping);
  }
  return space;
}

}  // namespace tally

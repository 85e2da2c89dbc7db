#include "formats/stacks/stack_importer.h"

#include "base/error.h"
#include "base/reversed.h"
#include "base/text.h"
#include "profile/markers.h"
#include "profile/sum_limit.h"
#include "symbols/demangle.h"

namespace tally {

StackImporter::StackImporter(std::string_view name, std::string collector) : name_(name) {
  profile_.runs.add({std::move(collector)});
}

LocationId StackImporter::location(ModuleId module, uint64_t address, std::span<const Line> lines) {
  Location location{module, address};
  for (const Line& line : lines) {
    const bool is_mangled = line.name.starts_with("_Z") || line.name.starts_with("_R");
    const FileId file = line.file.empty() ? FileId{} : builder_.file(line.file);
    const FunctionId function = builder_.function(
        {.name = is_mangled ? short_name(line.name) : std::string(line.name),
         .symbol = std::string(line.symbol.empty() && is_mangled ? line.name : line.symbol),
         .module = module,
         .file = line.first_line != 0 ? file : FileId{},
         .line = line.first_line});
    if (!location.function) location.function = function;
    if (file || lines.size() > 1) {
      location.position = builder_.position({function, file, line.line, 0, location.position});
    }
  }
  return builder_.location(location);
}

ThreadId StackImporter::thread(uint32_t pid, uint32_t tid, std::string_view name) {
  ProcessId& process = processes_[pid];
  if (!process) process = profile_.processes.add({RunId{0}, pid, 0, {std::string(name)}});
  ThreadId& thread = threads_[{pid, tid}];
  if (!thread) thread = profile_.threads.add({process, tid});
  profile_.threads[thread].name = name;
  if (pid == tid) profile_.processes[process].command.front() = name;
  return thread;
}

uint32_t StackImporter::add(std::span<const LocationId> frames, std::span<const uint64_t> values,
                            ThreadId thread) {
  constexpr size_t deepest_stack = 1 << 20;
  if (frames.size() > deepest_stack) fail("{}: a stack is deeper than {}", name_, deepest_stack);
  totals_.resize(values.size());
  for (size_t event = 0; event < values.size(); ++event) {
    add_within_limit(totals_[event], values[event], name_, profile_.events[event].name);
  }
  StackId stack;
  for (const LocationId frame : reversed(frames)) stack = builder_.stack(stack, frame);
  if (!stack) stack = builder_.stack({}, marker_location(builder_, unknown_marker));
  builder_.add(SelfCost{profile_.stacks[stack].location, thread}, values);
  return builder_.add(StackCost{stack, thread}, values);
}

void StackImporter::note(std::string text) {
  profile_.runs.begin()->notes.push_back(std::move(text));
}

std::string imported_event_name(std::string_view name) {
  if (name == "cpu" || name == "cpu-clock" || name == "task-clock") return "cpu_time";
  if (name == "wall") return "wall_time";
  const std::string snake = snake_case(name);
  return snake.empty() ? "events" : snake;
}

}  // namespace tally

#include "collect/sample/thread_probe.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

using ProcLine = std::array<char, 256>;

Descriptor open_thread_file(Task task, std::string_view name) {
  const std::string path = fmt::format("/proc/{}/task/{}/{}", task.process, task.thread, name);
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::vector<std::string_view> read_words(const Descriptor& file, ProcLine& line) {
  const ssize_t size = pread(file.get(), line.data(), line.size(), 0);
  if (size <= 0) return {};
  return split(trim({line.data(), static_cast<size_t>(size)}), ' ');
}

}  // namespace

ThreadProbe::ThreadProbe(Task task)
    : task_(task),
      times_(open_thread_file(task, "schedstat")),
      system_call_(open_thread_file(task, "syscall")),
      is_hidden_(!system_call_ && errno == EACCES) {}

std::optional<SchedulerTimes> ThreadProbe::times() const {
  ProcLine line;
  const auto words = read_words(times_, line);
  if (words.size() < 3) return std::nullopt;
  const auto number = [&](size_t index) { return parse_unsigned(words[index]).value_or(0); };
  return SchedulerTimes{number(0), number(1), number(2)};
}

// The file says "running", or the call's number and arguments followed by sp and pc.
ThreadProbe::Look ThreadProbe::look() {
  ProcLine line;
  const auto words = read_words(system_call_, line);
  if (words.size() < 3) {
    is_hidden_ |= words.empty() && errno == EPERM;
    return {.is_runnable = !words.empty()};
  }
  const auto number = [&](size_t index) { return parse_unsigned(words[index].substr(2), 16); };
  unwind::Registers registers;
  registers.set(unwind::stack_pointer, number(words.size() - 2));
  registers.set(unwind::program_counter, number(words.size() - 1));
  if (registers.pc() == 0) return {};  // it has ended
  constexpr size_t words_of_call = 9;
  if (words.size() != words_of_call) return {.asleep_at = registers};
  // vfork keeps its return address in this register.
  registers.set(processor::first_argument, number(1));
  const auto argument = [&](size_t index) { return number(index + 1).value_or(0); };
  return {.asleep_at = registers,
          .futex = FutexWait::of_call(parse_unsigned(words[0]).value_or(UINT64_MAX), argument(0),
                                      argument(1), argument(2))};
}

}  // namespace tally

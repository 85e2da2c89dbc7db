#include "collect/perf/proc_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally {
namespace {

std::optional<uint64_t> number_in_status(pid_t thread, std::string_view label, int base) {
  const std::string lines = read_kernel_file(fmt::format("/proc/{}/status", thread)).value_or("");
  for (const std::string_view line : split(lines, '\n')) {
    std::string_view rest = line.substr(std::min(label.size(), line.size()));
    if (line.starts_with(label)) return parse_unsigned(take_word(rest), base);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> read_kernel_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block;
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (size < 0) return std::nullopt;
    if (size == 0) return text;
    text.append(block.data(), static_cast<size_t>(size));
  }
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  DIR* folder = opendir(fmt::format("/proc/{}/task", process).c_str());
  if (folder == nullptr) return threads;
  while (const dirent* entry = readdir(folder)) {
    if (const auto id = parse_unsigned(entry->d_name)) threads.push_back(static_cast<pid_t>(*id));
  }
  closedir(folder);
  return threads;
}

std::vector<std::string> command_of(pid_t process) {
  std::string words =
      read_kernel_file(fmt::format("/proc/{}/cmdline", live_thread_of(process))).value_or("");
  // A program that rewrites its title, as servers do, pads it to the length of its arguments.
  const size_t end = words.find_last_not_of(std::string_view("\0 ", 2)) + 1;
  const bool is_title = words.size() - end > 2 || words.find('\0') >= end;
  words.resize(is_title ? end : words.size() - (words.ends_with('\0') ? 1 : 0));
  if (words.empty()) return {};
  const auto parts = split(words, '\0');
  return {parts.begin(), parts.end()};
}

std::string name_of_thread(pid_t thread) {
  return std::string(trim(read_kernel_file(fmt::format("/proc/{}/comm", thread)).value_or("")));
}

std::vector<MappedCode> memory_map_of(pid_t process) {
  const auto lines = read_kernel_file(fmt::format("/proc/{}/maps", live_thread_of(process)));
  std::vector<MappedCode> map;
  if (!lines) return map;
  for (const std::string_view line : split(*lines, '\n')) {
    if (auto mapping = parse_mapping(line)) map.push_back(std::move(*mapping));
  }
  return map;
}

pid_t process_of(pid_t thread) {
  return static_cast<pid_t>(number_in_status(thread, "Tgid:", 10).value_or(thread));
}

uint64_t peak_resident_bytes_of(pid_t process) {
  return number_in_status(live_thread_of(process), "VmHWM:", 10).value_or(0) * 1024;
}

bool handles_signal(pid_t thread, int signal) {
  return (number_in_status(thread, "SigCgt:", 16).value_or(0) >> (signal - 1) & 1) != 0;
}

bool has_signal_to_handle(pid_t thread) {
  const auto set = [&](const char* name) { return number_in_status(thread, name, 16).value_or(0); };
  return ((set("SigPnd:") | set("ShdPnd:")) & set("SigCgt:") & ~set("SigBlk:")) != 0;
}

std::optional<ProcessStatus> status_of(pid_t process) {
  const std::string line = read_kernel_file(fmt::format("/proc/{}/stat", process)).value_or("");
  const size_t end_of_name = line.rfind(") ");  // the name may itself hold spaces and brackets
  if (end_of_name == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(line).substr(end_of_name + 2), ' ');
  enum {
    state,
    parent,
    user = 11,
    kernel,
    children_user,
    children_kernel,
    threads = 17,
    start = 19
  };
  if (fields.size() <= start) return std::nullopt;
  const auto number = [&](size_t field) { return parse_unsigned(fields[field]).value_or(0); };
  const uint64_t tick = 1'000'000'000 / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const auto started = static_cast<int64_t>(number(start) * tick / 1'000'000'000);
  return ProcessStatus{.state = fields[state].front(),
                       .parent = static_cast<pid_t>(number(parent)),
                       .threads = number(threads),
                       .user_time = (number(user) + number(children_user)) * tick,
                       .kernel_time = (number(kernel) + number(children_kernel)) * tick,
                       .start_date = std::time(nullptr) - uptime.tv_sec + started - 1};
}

pid_t live_thread_of(pid_t process) {
  const auto status = status_of(process);
  if (!status || status->state != 'Z') return process;
  const std::vector<pid_t> threads = threads_of(process);
  return threads.size() > 1 ? threads[1] : process;
}

bool has_process_ended(pid_t process) {
  const auto status = status_of(process);
  if (!status) return kill(process, 0) != 0 && errno == ESRCH;  // /proc may only be hiding it
  return status->state == 'Z' && status->threads <= 1;
}

void check_attachable(uint64_t process) {
  const auto id = static_cast<pid_t>(process);
  if (process == 0 || process > INT_MAX || has_process_ended(id)) {
    fail("process {}: no such process; it may have ended, so check the number with ps", process);
  }
  const Descriptor maps(open(fmt::format("/proc/{}/maps", id).c_str(), O_RDONLY | O_CLOEXEC));
  if (!maps && (errno == EACCES || errno == EPERM)) {
    fail("process {}: not yours to inspect; run tally as its owner or as root", process);
  }
}

}  // namespace tally

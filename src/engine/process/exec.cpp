#include "engine/process/exec.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "engine/process/own_executable.h"
#include "engine/process/repeatable.h"
#include "engine/process/seccomp.h"
#include "engine/signals/actions.h"
#include "engine/switch.h"

namespace tally::engine {

using namespace recording;

namespace {

// Builds the arguments for a script's interpreter in the thread's scratch memory. 0 on failure.
uint64_t interpreter_arguments(Thread& thread, const Executable& script, const char* path,
                               uint64_t original) {
  auto* const first = &thread.at<uint64_t>(thread_area::scratch);
  uint64_t* next = first;
  for (size_t index = 0; index < script.word_count(); ++index)
    *next++ = address_of(script.word(index));
  *next++ = address_of(path);
  uint64_t word = 0;
  if (original != 0 && !read_program(word, original)) return 0;
  for (*next = 0; word != 0; *next++ = word) {
    original += sizeof word;
    if (next == first + thread_area::scratch_size / sizeof word || !read_program(word, original))
      return 0;
  }
  return address_of(first);
}

int64_t try_exec(Thread& thread, int64_t number, const uint64_t (&arguments)[6], bool is_native) {
  hand_over_ignored_faults(thread);
  prepare_limits_for_exec(is_native);
  const int64_t result = pass_gate(number, arguments);
  enforce_address_limits();
  catch_faults(thread);
  thread.slab().mailbox.request = Request::none;
  return result;
}

// The name that the kernel would give the file. False if it cannot be read.
bool read_exec_path(char (&path)[longest_path], int64_t number, SyscallArguments& arguments) {
  if (!read_program_text(path, sizeof path - 32, arguments[number == SYS_execve ? 0 : 1]))
    return false;
  const auto folder = static_cast<int>(arguments[0]);
  if (number == SYS_execve || folder == AT_FDCWD || path[0] == '/') return true;
  if (folder < 0 || (path[0] == '\0' && (arguments[4] & AT_EMPTY_PATH) == 0)) return false;
  Text prefix;
  prefix << "/dev/fd/" << folder << (path[0] != '\0' ? "/" : "");
  std::memmove(path + prefix.size(), path, std::strlen(path) + 1);
  std::memcpy(path, prefix.c_str(), prefix.size());
  return true;
}

}  // namespace

std::optional<int64_t> execute_in_engine(Thread& thread, const Executable& executable,
                                         const char* path, uint64_t arguments,
                                         uint64_t environment) {
  const OpenFile engine(session().engine_path);
  const OpenFile shared(session().own_path, O_RDWR);
  uint64_t nonce = 0;
  shared.read_at(offsetof(Session, nonce), nonce);
  if (!engine || nonce != session().nonce) return std::nullopt;
  if (executable.word_count() != 0) {
    arguments = interpreter_arguments(thread, executable, path, arguments);
    if (arguments == 0) return -EFAULT;
  }

  save_translations(thread);
  Mailbox& mailbox = thread.slab().mailbox;
  const Handover handover{executable.file(),   uint64_t{has_foreign_pids},
                          next_random(thread), extent_of_filters(thread),
                          address_limits(),    prepare_repetition(executable.file())};
  std::memcpy(mailbox.numbers, &handover, sizeof handover);
  copy_text(mailbox.text, sizeof mailbox.text, path);
  mailbox.request = Request::execute;
  engine.keep_across_exec();
  shared.keep_across_exec();
  system_call(SYS_lseek, engine.get(), shared.get(), SEEK_SET);
  system_call(SYS_lseek, shared.get(), thread.extent * extent_size + offsetof(ThreadSlab, mailbox),
              SEEK_SET);
  const int64_t error = try_exec(thread, SYS_execveat,
                                 {static_cast<uint64_t>(engine.get()), address_of(""), arguments,
                                  environment, AT_EMPTY_PATH, own_call_mark},
                                 false);
  restore_randomisation(handover.repetition);
  return error;
}

int64_t emulate_exec(Thread& thread, int64_t number, SyscallArguments& arguments) {
  const size_t path_index = number == SYS_execve ? 0 : 1;
  char path[longest_path];
  if (!read_exec_path(path, number, arguments)) return pass_gate(number, arguments.values);
  const bool is_own = names_own_executable(path);
  if (is_own) arguments[path_index] = address_of(own_executable());
  if (!settings.follows_exec || !session().is_listening())
    return try_exec(thread, number, arguments.values, true);

  Obstacle obstacle = Obstacle::session_unreachable;
  if (const Executable executable(is_own ? own_executable() : path);
      executable.obstacle() != Obstacle::none) {
    obstacle = executable.obstacle();
  } else if (const auto error = execute_in_engine(
                 thread, executable, path, arguments[path_index + 1], arguments[path_index + 2])) {
    return *error;
  }
  // The kernel either gives the right error or runs what the engine cannot.
  Mailbox& mailbox = thread.slab().mailbox;
  mailbox.numbers[0] = static_cast<uint64_t>(obstacle);
  copy_text(mailbox.text, sizeof mailbox.text, path);
  mailbox.request = Request::ran_natively;
  return try_exec(thread, number, arguments.values, true);
}

}  // namespace tally::engine

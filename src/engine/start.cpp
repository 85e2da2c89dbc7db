// The engine's start in a new process image. process/exec.h says how it finds its session.

#include <asm/hwcap2.h>
#include <unistd.h>

#include <cstring>

#include "engine/calls/call_stack.h"
#include "engine/code/zydis_library.h"
#include "engine/data/objects.h"
#include "engine/process/exec.h"
#include "engine/process/loader.h"
#include "engine/process/repeatable.h"
#include "engine/process/seccomp.h"
#include "engine/signals/actions.h"
#include "engine/sim/cache_model.h"
#include "engine/support/elf_image.h"
#include "engine/switch.h"
#include "engine/translate/awaited_code.h"
#include "engine/translate/code_store.h"

// The linker defines it.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Dyn image_dynamic[] asm("_DYNAMIC");

namespace tally::engine {

using namespace recording;

namespace {

Mailbox instructions_from_before;

void read_instructions(const InitialStack& stack) {
  const char* digits = after_prefix(pointer<char>(stack.value(AT_EXECFN)), "/dev/fd/");
  if (digits == nullptr) die("the engine is started by 'tally count'");
  const uint64_t own_file = take_number(digits);
  const auto shared_file = static_cast<int>(system_call(SYS_lseek, own_file, 0, SEEK_CUR));
  join_session(shared_file);
  const int64_t place = system_call(SYS_lseek, shared_file, 0, SEEK_CUR);
  // Through a mapping, since a write would count against the program's limit on file sizes.
  const size_t size = place % page_size + sizeof(Mailbox);
  const int64_t pages = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                    shared_file, align_down(place, page_size));
  if (is_error(pages)) die_for_want_of_addresses();
  Mailbox& mailbox = *pointer<Mailbox>(pages + place % page_size);
  std::memcpy(static_cast<void*>(&instructions_from_before), &mailbox, sizeof mailbox);
  mailbox.request = Request::replaced;
  system_call(SYS_munmap, pages, size);
  system_call(SYS_close, own_file);
  system_call(SYS_close, shared_file);
}

void log_command(char** arguments) {
  constexpr size_t longest_command = 64 << 10;
  size_t size = 0;
  for (char** word = arguments; *word != nullptr && size + std::strlen(*word) < longest_command;
       ++word) {
    size += std::strlen(*word) + 1;
  }
  auto& record = begin_record<CommandRecord>(size);
  record.text_size = size;
  std::memcpy(&record + 1, arguments[0], size);
  commit_record();
}

Thread& start_first_thread(const InitialStack& stack, Repetition repetition) {
  const EngineLock lock;
  store.reserve_space();
  switch_log(create_first_log(repetition));
  Thread* thread = current_log().header != nullptr ? create_thread() : nullptr;
  if (thread == nullptr) die_for_want_of_addresses();
  log_command(stack.arguments);
  become(*thread);
  start_signals(*thread);
  return *thread;
}

[[noreturn]] void refuse_launch(Obstacle obstacle, int error) {
  session().launch_obstacle = obstacle;
  session().launch_error = error;
  system_call(SYS_exit_group, 126);
  __builtin_unreachable();
}

// Returns the descriptor of tally's own child, if that is a binary. A script needs other arguments,
// and so another exec.
int open_launched_program(Thread& thread, const char* path, const InitialStack& stack) {
  const Executable executable(path);
  if (executable.obstacle() != Obstacle::none)
    refuse_launch(executable.obstacle(), executable.error());
  if (executable.word_count() == 0)
    return static_cast<int>(system_call(SYS_dup, executable.file()));
  const auto error = execute_in_engine(thread, executable, path, address_of(stack.arguments),
                                       address_of(stack.environment));
  refuse_launch(error ? Obstacle::system_error : Obstacle::session_unreachable,
                static_cast<int>(-error.value_or(0)));
}

[[gnu::noinline]] void prepare_program(const InitialStack& stack) {
  read_instructions(stack);
  Handover handover{};
  std::memcpy(&handover, instructions_from_before.numbers, sizeof handover);
  if (instructions_from_before.request == Request::launch)
    handover.limits = session().inherited_limits;
  has_foreign_pids = handover.has_foreign_pids != 0;
  restore_randomisation(handover.repetition);
  Thread& thread = start_first_thread(stack, handover.repetition);
  thread.random_state = handover.random_state;
  inherit_filters(thread, handover.filters);
  const char* path = instructions_from_before.text;
  remember_address_limits(handover.limits);
  const int file = instructions_from_before.request == Request::launch
                       ? open_launched_program(thread, path, stack)
                       : static_cast<int>(handover.program_file);
  const EngineLock lock;
  load_zydis(session().decoder_path, (stack.value(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0);
  start_call_graph();
  start_cache_model(thread);
  start_objects();
  start_translations();
  if (settings.is_repeatable) make_start_repeatable(thread, stack);
  load_program(thread, file, path, stack);
  check_awaited_code();
  system_call(SYS_close, file);
  CallStack(thread).push_root(false);
  enforce_address_limits();
}

}  // namespace
}  // namespace tally::engine

using namespace tally::engine;

void start_engine(uint64_t* stack) {
  relocate(address_of(engine_start), image_dynamic, nullptr);
  prepare_program(InitialStack(stack));
  resume_program();
}

#pragma once

// How tally and the heap recorders of a process tree talk. They share one sparse memory file: a
// Session, and after it a window for each process (see books.h).

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tally::heap {

constexpr const char* memory_name = "tally-heap";

// What a patched function is. The kinds before `unmap` are followed to their return.
enum class HookKind : uint8_t {
  allocate,
  allocate_into,  // as posix_memalign
  reallocate,
  duplicate,  // as strdup
  map,
  remap,
  unmap,
  release,
  modules_changed,  // the loader's breakpoint for debuggers
  reads_stack,      // the throw of an exception, which must find the true return addresses
  process_ends,
  execs,
  execs_at,
  calls_prctl,  // these two may install a seccomp filter
  calls_syscall,
};

// The number that a patched function passes to the recorder. Arguments count from 0.
struct Hook {
  static constexpr uint32_t no_argument = 7;
  static constexpr uint32_t largest_fixed_size = (1 << 18) - 1;

  uint32_t kind : 4 = 0;
  uint32_t size : 3 = no_argument;
  uint32_t count : 3 = no_argument;  // multiplies the size
  uint32_t pointer : 3 = no_argument;
  uint32_t is_pool : 1 = 0;
  uint32_t fixed_size : 18 = 0;  // without an argument for it
};

// Code, wherever it is loaded: a file's number and an offset, or else a plain address.
struct Place {
  static constexpr uint64_t in_file = uint64_t{1} << 47;
  static constexpr uint32_t most_files = 1 << 15;
  static constexpr uint64_t cut = 1;  // stands for the frames that are missing

  static constexpr uint64_t of(uint64_t file, uint32_t offset) {
    return in_file | file << 32 | offset;
  }
  static constexpr uint32_t file_of(uint64_t place) { return place >> 32 & (most_files - 1); }
};

struct Extent {
  uint64_t start = 0;
  uint64_t size = 0;
};

// One mapping of code, in run-time addresses.
struct Module {
  Extent code;
  uint64_t origin = 0;  // what offsets count from
  uint64_t file = 0;
  uint64_t entry = 0;
  Extent frames;  // .eh_frame
  Extent frames_header;
  uint64_t clean_ups[2] = {};  // functions that free what a runtime keeps
};
constexpr size_t most_modules = 2048;

enum class Request : uint8_t {
  follow_exec,     // of `text`, from the folder with the descriptor numbers[0]
  list_modules,    // to the address numbers[0]; numbers[1] is the pages that were asked for, if any
  describe_frame,  // at the place numbers[0]
  snapshot,        // to the path `text`, which is replaced by the error
};

// The answers, which replace `numbers`.
struct ModulesAnswer {
  uint64_t count = 0;
  Extent wanted_pages;      // if there are any, map them and ask again
  uint64_t wanted_for = 0;  // the start of a module's code
};
struct FrameAnswer {
  bool is_known = false;
  bool is_by_frame_pointer = false;
  int32_t size = 0;
  int32_t saved_frame_pointer = 0;  // 0 if it is still in its register
};

struct Mailbox {
  enum State : uint32_t { unused, being_filled, asked, being_served, answered };

  std::atomic<State> state;  // a futex
  Request request;
  int32_t pid;
  int32_t tid;
  uint64_t numbers[2];
  ModulesAnswer modules;
  FrameAnswer frame;
  char text[4096];
};

// What went wrong in some process, as bits.
enum Problem : uint32_t {
  no_window = 1,
  out_of_memory = 2,
  exec_out_of_reach = 4,
};

constexpr size_t most_windows = 4096;

struct Session {
  enum WindowState : uint8_t { unused, being_opened, in_use };

  int32_t tally_pid;
  uint64_t pid_namespace;  // the inode
  uint64_t first_tick;
  uint64_t tick_length;  // in 2^-32 nanoseconds; 0 makes the bytes allocated and freed the clock
  uint64_t window_size;
  uint32_t window_count;
  std::atomic<uint32_t> doorbell;  // a futex
  std::atomic<bool> is_closed;
  std::atomic<uint32_t> problems;
  std::atomic<uint32_t> births;
  int32_t tracing_error;  // of the first process
  std::atomic<WindowState> windows[most_windows];
  Mailbox mailboxes[16];

  uint64_t offset_of_window(size_t number) const { return (number + 1) * window_size; }
  uint64_t nanoseconds_at(uint64_t tick) const {
    return tick < first_tick
               ? 0
               : static_cast<uint64_t>(__uint128_t{tick - first_tick} * tick_length >> 32);
  }
};

// The start of the recorder's image, which may have lost its symbols.
struct ImageHeader {
  uint64_t hook_routine;
  uint64_t start_block;
};

// tally fills this in.
struct StartBlock {
  uint64_t program_entry;
  char session_path[56];
};

}  // namespace tally::heap

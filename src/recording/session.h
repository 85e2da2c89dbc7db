#pragma once

// The memory that tally shares with every process of a counted program: one sparse file, cut into
// extents of equal size. Extent 0 is the Session. The engine claims the others in order and never
// reuses one; tally frees each one's pages once it has read them.

#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "recording/bench_control.h"
#include "recording/heap/session.h"

namespace tally::recording {

constexpr uint64_t extent_size = uint64_t{512} << 20;
constexpr uint64_t session_file_size = extent_size << 32;
constexpr size_t longest_path = 4096;
// In one process. Those that end later are summed.
constexpr size_t most_threads_kept_apart = 256;

// The first word of an extent, written once the rest of its header is in place.
enum class ExtentKind : uint32_t {
  unfinished,
  log,
  thread,
  file_table,
  filters,
  catalogue,
  translations
};

// What the engine can count. Counting alone keeps the first; the caches add the next eight.
enum CountedEvent : uint8_t {
  instructions,
  data_reads,
  data_writes,
  i1_misses,
  ll_instruction_misses,
  d1_read_misses,
  ll_read_misses,
  d1_write_misses,
  ll_write_misses,
  conditional_branches,
  conditional_mispredictions,
  indirect_branches,
  indirect_mispredictions,
  false_sharing,
  true_sharing,
  most_events,
};

struct CacheGeometry {
  uint64_t size = 0;
  uint32_t ways = 0;
  uint32_t line_size = 0;

  constexpr uint64_t sets() const { return size / ways / line_size; }
};
constexpr CacheGeometry default_first_level{32 << 10, 8, 64};
constexpr CacheGeometry default_last_level{8 << 20, 16, 64};
constexpr uint64_t most_first_level_lines = 1 << 16;
constexpr uint64_t most_last_level_lines = 1 << 24;

// The functions of Zydis that the engine calls.
struct DecoderLibrary {
  enum Function : uint8_t { init, decode_full, largest_enclosing, register_id, function_count };
  static constexpr const char* names[function_count] = {
      "ZydisDecoderInit", "ZydisDecoderDecodeFull", "ZydisRegisterGetLargestEnclosing",
      "ZydisRegisterGetId"};
};

// RLIMIT_AS and RLIMIT_DATA as the program sees them. Each is all zero where it is the kernel's
// own.
struct AddressLimits {
  rlimit space;
  rlimit data;
};

struct EngineSettings {
  bool simulates_caches = false;
  bool simulates_branches = false;
  bool charges_data = false;  // see data_layout.h
  CacheGeometry i1, d1, ll;

  // Costs are kept while a thread is both instrumented, which is a state of its process, and
  // collecting. If `either_switch_starts`, a toggle instead inverts the first.
  bool instruments_at_start = true;
  bool collects_at_start = true;
  bool either_switch_starts = false;
  bool nested_toggles_invert = false;  // as in Callgrind; otherwise only the outermost counts
  bool heeds_callgrind_requests = true;
  bool follows_exec = true;
  bool is_repeatable = false;
  bool reuses_translations = true;
  bool follows_harness = false;  // Session::bench says what counts, in place of the switches

  uint32_t cycles[most_events] = {};  // that each event adds to the estimate
  uint32_t most_contexts = 0;         // in one thread's calling-context tree; 0 keeps no tree
  uint32_t code_cache_size = 384 << 20;
  // How often a branch is taken before its target is translated again: a power of two up to
  // `latest_hot`, or 0 for never.
  static constexpr uint32_t latest_hot = 1 << 15;
  uint32_t hot_after = 16384;

  // SharedSession fills in the rest.
  // Under a hard limit on addresses, each log and each area of a slab is halved this many times.
  uint8_t halvings = 0;
  bool has_xsave = false;
  uint64_t decoder_functions[DecoderLibrary::function_count] = {};  // link-time addresses

  uint64_t log_size() const { return extent_size >> halvings; }
  bool simulates() const { return simulates_caches || simulates_branches; }
  // The running count of instructions is also the caches' clock, and each may make two accesses.
  uint32_t ticks_per_instruction() const { return simulates_caches ? 2 : 1; }
  uint32_t event_count() const {
    if (charges_data) return most_events;
    if (simulates_branches) return false_sharing;
    return simulates_caches ? conditional_branches : 1;
  }
};

enum class Request : uint32_t {
  none,
  // Answered by tally, which then sets `none`.
  // text: path; numbers: descriptor, offset. Reply: table extent, address of offset, table size
  describe_file,
  name_file,        // text: path. Reply: object
  name_blocks,      // text: arcs; numbers: their count, a block's size. Reply: data::BlockObjects
  describe_object,  // numbers: object. Reply: in the catalogue
  zero_costs,
  dump_costs,  // text: what asked for it
  snapshot,    // text: where to write. Reply: text, empty on success
  // Read by the next engine in the process, which then sets `replaced`.
  launch,   // text: path
  execute,  // text: the path given to exec; numbers: the engine's own
  replaced,
  // Left for tally to find if an exec succeeds without the engine. text: path; numbers: Obstacle.
  ran_natively,
};

// Why a program cannot run under the engine.
enum class Obstacle : uint32_t {
  none,
  system_error,
  unknown_format,
  is_32_bit,
  is_foreign,
  is_setuid,
  is_unreadable,
  is_damaged,
  lacks_interpreter,
  session_unreachable,
};

struct Mailbox {
  std::atomic<Request> request;
  uint64_t numbers[9];
  char text[longest_path];
};

// Bits of Session::problems.
enum Problem : uint32_t {
  counters_full = 1 << 0,
  call_stack_full = 1 << 1,
  unknown_instruction = 1 << 2,
  single_stepping = 1 << 3,
  unbalanced_regions = 1 << 4,
  engine_failed = 1 << 5,
  short_of_addresses = 1 << 6,
  file_limit_too_low = 1 << 7,
  address_limit_too_low = 1 << 8,
  data_tables_full = 1 << 9,
};

// A program that the engine has run. See engine/process/repeated_programs.h.
struct RepeatedProgram {
  std::atomic<uint64_t> key;
  std::atomic<uint32_t> saves;   // that have begun
  std::atomic<uint32_t> extent;  // of the latest that is complete, or 0
};

struct Session {
  static constexpr uint64_t current_magic = 0x3273'796c'6c61'74;

  uint64_t magic;
  uint64_t nonce;  // tells this session from another at the same place in /proc
  EngineSettings settings;
  AddressLimits inherited_limits;  // tally raises its own, and so the engine's, as far as it may
  char own_path[64];               // in /proc, through tally's descriptor
  char engine_path[longest_path];
  char decoder_path[longest_path];

  // Robust, and held by tally while it listens, so that even its death shows.
  pthread_mutex_t listener;
  std::atomic<uint32_t> doorbell;  // a futex
  std::atomic<uint32_t> extent_count;
  std::atomic<uint32_t> problems;
  uint32_t catalogue_extent;

  Obstacle launch_obstacle;
  int32_t launch_error;
  Mailbox launch;
  pthread_mutex_t snapshot_turn;  // robust; guards `snapshot`
  Mailbox snapshot;
  BenchControl bench;
  std::atomic<uint64_t> saved_bytes;
  RepeatedProgram programs[4096];

  bool is_listening() const {
    constexpr int owner_bits = 0x3fffffff;
    return (__atomic_load_n(&listener.__data.__lock, __ATOMIC_ACQUIRE) & owner_bits) != 0;
  }
};

// Whose code it is, as far as naming heap blocks needs to know.
enum class CodeRole : uint8_t {
  own,
  passes_on,  // a container's template, or the wrapper of an allocator
  system,
};

// A stretch of code that belongs to one function, such as its body or its cold part.
struct CodePart {
  enum Flag : uint8_t {
    toggles = 1 << 0,
    dumps_before = 1 << 1,
    dumps_after = 1 << 2,
    zeroes_before = 1 << 3,
  };
  static constexpr int hook_shift = 4;  // the bits above the flags are a HarnessHook

  uint64_t start : 48;
  uint64_t flags : 8;
  uint64_t is_called : 1;  // a jump to its start is a tail call
  uint64_t passes_on : 1;
  uint64_t hook : 5;  // in FileTable::hooks, if it is an allocator; the first is none
  uint32_t size;
  int32_t entry_distance;  // from `start` to the function's entry
};

// What tally knows about an executable file, in link-time addresses. Its parts follow, sorted.
struct FileTable {
  struct Range {
    uint64_t start, end;
  };

  std::atomic<ExtentKind> kind;
  uint32_t module;
  uint64_t part_count;
  Range stubs[8];  // the sections of the PLT

  // Only if accesses are charged to data.
  bool is_system_library;
  uint32_t object;  // for what none of its variables covers
  Range image;
  uint64_t variable_count;
  heap::Hook hooks[32];

  const CodePart* parts() const { return reinterpret_cast<const CodePart*>(this + 1); }
};

}  // namespace tally::recording

#pragma once

// The memory that tally shares with the region and probe libraries of a whole process tree. Both
// measure scopes that threads enter and leave. Each thread writes only records of its own, and
// tally reads them when the program has ended, however it ended.

#include <cstddef>
#include <cstdint>

#include "processor/in_process.h"
#include "recording/events/counter_code.h"

namespace tally::meter {

// A library finds the memory among the descriptors of its process's ancestors, so that the program
// needs neither a variable nor a descriptor for it.
constexpr char memory_name[] = "tally-meter-1";  // the number is the layout's version
constexpr int first_descriptor = 240;
constexpr int descriptor_count = 4;
// Where tally leaves the descriptor, so that a library can tell it by reading /proc/PID/fdinfo.
constexpr uint64_t descriptor_position = 0x7a11'7a11;

constexpr size_t unit = 8;  // of sizes and offsets

// Where a record is, in any process's mapping; 0 is none.
template <typename Record>
struct Ref {
  uint32_t units = 0;
  explicit operator bool() const { return units != 0; }
  bool operator==(const Ref&) const = default;
};

// A reading is the time-stamp counter, and then, if there are counters, the rest of the kernel's
// reply for the first group and the whole replies for the others. The records that say so are
// followed by as many values as a reading has.
constexpr size_t most_counters = 16;  // in a group
constexpr size_t most_groups = 8;
enum ReadingIndex : size_t { ticks, time_enabled, time_running, first_count };
constexpr size_t most_values = first_count + most_counters;
constexpr size_t reading_size(size_t counters) { return counters > 0 ? first_count + counters : 1; }

using processor::read_ticks;

// Durations are counted in buckets that are at most 1/64 as wide as their value.
struct Octave {
  static constexpr unsigned bits = 6;
  static constexpr unsigned size = 1U << bits;
  uint64_t calls[size];
};
constexpr unsigned octave_count = 48;

struct Bucket {
  unsigned octave = 0;
  unsigned index = 0;

  static Bucket of(uint64_t duration) {
    if (duration < Octave::size) return {0, static_cast<unsigned>(duration)};
    const unsigned shift = 63 - __builtin_clzll(duration) - Octave::bits;
    if (shift + 1 >= octave_count) return {octave_count - 1, Octave::size - 1};
    return {shift + 1, static_cast<unsigned>(duration >> shift) - Octave::size};
  }
  uint64_t middle() const {
    return octave == 0 ? index : (uint64_t{2 * (Octave::size + index) + 1} << octave) / 4;
  }
};

// A probed function, or a region at one place in the nesting, in one thread.
// Followed by its self cost.
struct Scope {
  Ref<Scope> next;
  Ref<Scope> parent;  // of a region
  Ref<char> name;     // of a region
  uint32_t name_size;
  uint32_t probe;  // of a function
  uint32_t open_frames;
  uint64_t cut_short;   // entries that did not end in the proper way
  uint64_t stray_ends;  // of a region that was not open
  uint64_t longest;
  Ref<Octave> durations[octave_count];
};
constexpr size_t longest_region_name = 1024;

// The entries into one scope from another. Followed by the cost of the outermost activations,
// and then for a probe by its CallOrigin.
struct Edge {
  Ref<Edge> next;
  Ref<Scope> from;
  Ref<Scope> to;
  uint64_t entries;
};

// An entry that has not ended. Followed by the reading at its start.
struct Frame {
  Ref<Frame> below;
  Ref<Frame> above;  // kept for reuse
  Ref<Edge> edge;
  Ref<Scope> scope;
  uint64_t slot;        // of a call: where its return address is
  uint32_t tail_calls;  // of a call: how many frames below share its slot
  bool is_outermost;
  bool is_inherited;  // a forked child did not enter it
  // Of the latest call in this frame, which is often repeated.
  Ref<Scope> caller;
  uint32_t probe;
  uint64_t return_address;
  const char* stub;
};

// The regions that a thread was in lately, for the sampler.
struct Timeline {
  // Taking a sample lasts longer than this, so a shorter stay cannot hold one and is left out.
  static constexpr uint64_t shortest_stay = 500;
  static constexpr uint64_t capacity = 1 << 18;
  struct Stay {
    uint64_t end;  // CLOCK_MONOTONIC
    Ref<Scope> region;
  };
  uint64_t stays_written;
  Ref<Scope> current;
  Stay stays[capacity];  // a ring
};

struct Process {
  uint32_t pid;
  uint32_t parent_pid;
  uint64_t start_ticks;
  uint64_t end_ticks;  // when it last tried to exit or exec
  uint64_t command_size;
  char command[1024];  // as in /proc/PID/cmdline
};

// Followed by its latest reading.
struct Thread {
  Ref<Thread> next;
  Ref<Process> process;
  Ref<Scope> scopes;
  Ref<Edge> edges;
  Ref<Frame> top;  // the innermost open frame, or one with no scope
  Ref<Timeline> timeline;
  uint32_t tid;
  bool lacks_counters;  // they could not be opened, or the program closed them
  char name[16];
  bool reads_all_groups;  // a program may hold an older library, which reads only the first
  uint64_t start_time;    // CLOCK_MONOTONIC
};

struct ModuleRequest;

struct CallOrigin {
  uint64_t return_address;
  Ref<ModuleRequest> module;  // the only one that can hold the address; none if there is none
};

constexpr uint32_t probes_per_group = 512;

struct Header {
  uint64_t capacity;  // in units
  uint64_t used;      // in units; above `capacity` once a record did not fit
  Ref<Thread> threads;
  uint32_t tally_pid;
  uint32_t counter_count;
  bool wants_timelines;
  CounterCode counters[most_counters];

  // For probes.
  Ref<ModuleRequest> requests;  // a futex: tally takes the list, and waits while it is empty
  uint32_t is_closed;
  uint64_t probe_cost;               // ticks for `calibration_calls` calls of an empty function
  Ref<char> probe_library;           // as LD_PRELOAD names it
  Ref<Ref<uint64_t>> untimed_calls;  // by probe, in groups of `probes_per_group`

  bool lacks_addresses;  // a process could not map what it needed

  // The first group is `counters`, where older libraries look for it.
  uint32_t later_sizes[most_groups - 1];
  CounterCode later_groups[most_groups - 1][most_counters];

  // 0 after the last.
  size_t size_of_group(size_t index) const {
    return index == 0 ? counter_count : index < most_groups ? later_sizes[index - 1] : 0;
  }
  CounterCode* group(size_t index) { return index == 0 ? counters : later_groups[index - 1]; }
  void set_group(size_t index, const CounterCode* codes, size_t size) {
    (index == 0 ? counter_count : later_sizes[index - 1]) = size;
    for (size_t member = 0; member < size; ++member) group(index)[member] = codes[member];
  }
  size_t reading_size() const {
    size_t size = meter::reading_size(counter_count);
    for (size_t index = 1; size_of_group(index) > 0; ++index)
      size += first_count + size_of_group(index);
    return size;
  }
};

template <typename Record>
uint64_t* values_after(Record* record) {
  static_assert(sizeof(Record) % unit == 0);
  return reinterpret_cast<uint64_t*>(record + 1);
}

// One process's view of the memory. It trusts the references that it is given.
class Memory {
public:
  constexpr Memory() = default;
  explicit Memory(void* start) : start_(static_cast<char*>(start)) {}

  explicit operator bool() const { return start_ != nullptr; }
  Header& header() const { return *reinterpret_cast<Header*>(start_); }

  template <typename Record>
  Record* at(Ref<Record> ref) const {
    return reinterpret_cast<Record*>(start_ + ref.units * unit);
  }
  template <typename Record>
  Ref<Record> ref(const Record* record) const {
    return {static_cast<uint32_t>((reinterpret_cast<const char*>(record) - start_) / unit)};
  }

  // Zeroed bytes that share no cache line with others, or null if the memory is full.
  template <typename Record>
  Record* claim(size_t bytes = sizeof(Record)) const {
    constexpr size_t line = 64;
    const uint64_t units = (bytes + line - 1) / line * (line / unit);
    const uint64_t first = __atomic_fetch_add(&header().used, units, __ATOMIC_RELAXED);
    if (first + units > header().capacity) return nullptr;
    return reinterpret_cast<Record*>(start_ + first * unit);
  }

  // Puts a record at the head of a list that several threads add to.
  template <typename Record>
  void publish(Ref<Record>& head, Record* record) const {
    while (!__atomic_compare_exchange_n(&head.units, &record->next.units, ref(record).units, true,
                                        __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
    }
  }

private:
  char* start_ = nullptr;
};

}  // namespace tally::meter

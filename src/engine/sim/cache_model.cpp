#include "engine/sim/cache_model.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <span>

namespace tally::engine {

using namespace recording;

FirstLevelShape i1_shape, d1_shape;

namespace {

// Enough that a new line seldom finds its entry taken.
constexpr uint32_t fewest_residents = 8192;

// A first-level cache's memory: the resident table, as many spare entries as it has lines, and for
// each way the offset of the entry that holds its line, from `empty_way`. That one's stamp stays
// below all others.
constexpr int32_t megabyte = 1 << 20;
constexpr int32_t spare_entries = 2 * megabyte;
constexpr int32_t empty_way = megabyte;
constexpr int32_t way_offsets = empty_way + sizeof(Resident);

struct {
  uint32_t line_log2, set_mask, ways;
} ll_shape;

FirstLevelShape shape_of(const CacheGeometry& geometry, int32_t offset, uint32_t tag_shift) {
  const auto sets = static_cast<uint32_t>(geometry.sets());
  return {offset,    static_cast<uint32_t>(std::countr_zero(geometry.line_size)),
          tag_shift, std::max(sets, fewest_residents) - 1,
          sets - 1,  geometry.ways};
}

class FirstLevel {
public:
  FirstLevel(Thread& thread, const FirstLevelShape& shape) : thread_(thread), shape_(shape) {}

  // `shares_stamp` says that an earlier access of the same instruction may have had this stamp.
  bool misses(uint64_t address, uint64_t size, int64_t stamp, bool shares_stamp) const {
    const uint64_t first = align_down(address, shape_.line_size());
    bool missed = false;
    for (uint64_t line = first; line < address + size; line += shape_.line_size()) {
      if (shares_stamp && is_newest(line, stamp)) continue;
      if (shares_stamp || (line - first) >> shape_.line_log2 > shape_.set_mask) age_set(line);
      missed |= touch(line, stamp);
    }
    return missed;
  }

  // The common miss: within one line, whose entry is free. A line that was displaced is older than
  // the one in its entry, and so leaves the cache first; a free entry thus proves a miss.
  bool try_plain_miss(uint64_t address, uint64_t size, int64_t stamp) const {
    const uint64_t line = align_down(address, shape_.line_size());
    if (address + size > line + shape_.line_size() || resident(line).tag != 0) return false;
    fill(oldest_way(set_of(line)), line, stamp);
    return true;
  }

private:
  Resident& resident(uint64_t line) const {
    return thread_.at<Resident>(shape_.resident_offset(line));
  }
  Resident& entry_of(int32_t way) const {
    return thread_.at<Resident>(int64_t{shape_.offset} + empty_way + way);
  }
  int32_t way_for(const Resident& entry) const {
    return static_cast<int32_t>(address_of(&entry) - address_of(&entry_of(0)));
  }
  int32_t* all_ways() const { return &thread_.at<int32_t>(shape_.offset + way_offsets); }
  std::span<int32_t> set_of(uint64_t line) const {
    return {all_ways() + (line >> shape_.line_log2 & shape_.set_mask) * shape_.ways, shape_.ways};
  }

  // Any later access to its set would have aged it.
  bool is_newest(uint64_t line, int64_t stamp) const {
    const Resident& entry = resident(line);
    return entry.tag == tag(line) && entry.stamp == stamp;
  }

  void age_set(uint64_t line) const {
    for (const int32_t way : set_of(line)) --entry_of(way).stamp;
  }

  // Without a branch, since the outcome is as good as random.
  int32_t* oldest_way(std::span<int32_t> set) const {
    int32_t* oldest = set.data();
    int64_t lowest = INT64_MAX;
    for (int32_t& way : set) {
      asm("cmp %2, %0; cmovg %2, %0; cmovg %3, %1"
          : "+&r"(lowest), "+&r"(oldest)
          : "r"(entry_of(way).stamp), "r"(&way)
          : "cc");
    }
    return oldest;
  }

  // Moves the entry's line to a spare entry. Returns the way of `line`, if that is in one.
  int32_t* displace(Resident& entry, uint64_t line) const {
    int32_t* found = nullptr;
    for (int32_t& way : set_of(line)) {
      Resident& spare = (&thread_.at<Resident>(shape_.offset + spare_entries))[&way - all_ways()];
      if (way == way_for(entry)) {
        // The bits that a tag leaves out are the same for all the lines of an entry.
        spare = {entry.tag << shape_.tag_shift | (line & ((uint64_t{1} << shape_.tag_shift) - 1)),
                 entry.stamp};
        way = way_for(spare);
      } else if (way == way_for(spare) && spare.tag == line) {
        found = &way;
      }
    }
    return found;
  }

  bool touch(uint64_t line, int64_t stamp) const {
    Resident& entry = resident(line);
    if (entry.tag == tag(line)) {
      entry.stamp = stamp;
      return false;
    }
    int32_t* present = entry.tag != 0 ? displace(entry, line) : nullptr;
    fill(present != nullptr ? present : oldest_way(set_of(line)), line, stamp);
    return present == nullptr;
  }

  uint64_t tag(uint64_t line) const { return line >> shape_.tag_shift; }

  void fill(int32_t* way, uint64_t line, int64_t stamp) const {
    entry_of(*way).tag = 0;
    Resident& entry = resident(line);
    entry = {tag(line), stamp};
    *way = way_for(entry);
  }

  Thread& thread_;
  const FirstLevelShape& shape_;
};

uint64_t* last_level_set(Thread& thread, uint64_t line) {
  return &thread.at<uint64_t>(thread_area::ll) + (line & ll_shape.set_mask) * ll_shape.ways;
}

// Each set is in order of use.
bool misses_last_level(Thread& thread, uint64_t address, uint64_t size) {
  bool missed = false;
  const uint64_t last = (address + size - 1) >> ll_shape.line_log2;
  for (uint64_t line = address >> ll_shape.line_log2; line <= last; ++line) {
    uint64_t* way = last_level_set(thread, line);
    uint64_t displaced = line;
    for (const uint64_t* end = way + ll_shape.ways; way != end; ++way) {
      std::swap(displaced, *way);
      if (displaced == line) break;
    }
    missed |= displaced != line;
  }
  return missed;
}

int64_t stamp_of(const Thread& thread, const MissSite& site) {
  return static_cast<int64_t>(thread.ticks << stamps_per_instruction_log2) + site.stamp;
}

void count_miss(Thread& thread, const MissSite& site, uint64_t address) {
  ++thread.counter(site.misses);
  ++thread.running[site.event - 1];
  if (!misses_last_level(thread, address, site.size)) return;
  ++thread.counter(site.misses + sizeof(uint64_t));
  ++thread.running[site.event];
}

bool simulate(Thread& thread, const FirstLevelShape& shape, const MissSite& site, uint64_t address,
              bool shares_stamp) {
  const bool missed =
      FirstLevel(thread, shape).misses(address, site.size, stamp_of(thread, site), shares_stamp);
  if (missed) count_miss(thread, site, address);
  return missed;
}

// Apart, so that the common case saves fewer registers.
[[gnu::no_caller_saved_registers, gnu::noinline, gnu::flatten]] void simulate_rare_site() {
  Thread& thread = current_thread();
  const MissSite& last = *pointer<MissSite>(thread.helper_argument);
  const int64_t step = last.event == d1_write_misses ? -8 : 8;
  for (int back = last.unchecked; back >= 0; --back) {
    const MissSite site{static_cast<Slot>(last.misses - back * 2 * sizeof(uint64_t)), last.size,
                        static_cast<int16_t>(last.stamp - back), last.event};
    simulate(thread, site.event == i1_misses ? i1_shape : d1_shape, site,
             thread.helper_address - back * step, false);
  }
}

void simulate_miss_site(const FirstLevelShape& shape) {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  const uint64_t address = thread.helper_address;
  __builtin_prefetch(last_level_set(thread, address >> ll_shape.line_log2));
  if (site.unchecked == 0 &&
      FirstLevel(thread, shape).try_plain_miss(address, site.size, stamp_of(thread, site))) {
    count_miss(thread, site, address);
  } else {
    simulate_rare_site();
  }
}

// One of the reads or writes that a string or vector instruction makes.
class VariableAccesses {
public:
  explicit VariableAccesses(Thread& thread)
      : thread_(thread), access_(std::bit_cast<VariableAccess>(thread.helper_argument)) {}
  const VariableAccess* operator->() const { return &access_; }

  void count(bool is_write, uint64_t times) const {
    thread_.counter(first_slot(is_write)) += times;
    thread_.total(is_write ? data_writes : data_reads) += times;
  }
  bool misses(bool is_write, uint64_t address) const {
    const MissSite site{first_slot(is_write) + 8, access_.size, access_.stamp,
                        is_write ? d1_write_misses : d1_read_misses};
    return simulate(thread_, d1_shape, site, address, true);
  }

private:
  Slot first_slot(bool is_write) const { return access_.slots + (is_write ? 24 : 0); }

  Thread& thread_;
  VariableAccess access_;
};

// How many more elements lie wholly in the line of the one at `address`.
uint64_t elements_left_in_line(uint64_t address, int64_t step) {
  const uint64_t size = step < 0 ? -step : step;
  const uint64_t offset = address & (d1_shape.line_size() - 1);
  if (offset + size > d1_shape.line_size()) return 0;
  return (step < 0 ? offset : d1_shape.line_size() - offset - size) / size;
}

void simulate_string(Thread& thread, uint64_t rcx, uint64_t rsi, uint64_t rdi) {
  const VariableAccesses access(thread);
  const auto [first_rcx, first_rsi, first_rdi] =
      reinterpret_cast<uint64_t(&)[3]>(thread.deferred_addresses);
  const uint64_t repetitions = first_rcx - rcx;
  const bool uses_rdi = access->reads_rdi || access->writes_rdi;
  const int64_t step = rsi < first_rsi || rdi < first_rdi ? -access->size : access->size;
  if (access->reads_rsi) access.count(false, repetitions);
  if (uses_rdi) access.count(access->writes_rdi, repetitions);
  for (uint64_t done = 0; done < repetitions; ++done) {
    const uint64_t source = first_rsi + done * step;
    const uint64_t destination = first_rdi + done * step;
    bool missed = access->reads_rsi && access.misses(false, source);
    missed |= uses_rdi && access.misses(access->writes_rdi, destination);
    if (missed) continue;
    // Hitting the same lines again in the same order changes nothing.
    done += std::min(access->reads_rsi ? elements_left_in_line(source, step) : repetitions,
                     uses_rdi ? elements_left_in_line(destination, step) : repetitions);
  }
}

template <typename T>
T lane_of(const uint8_t* vector, size_t lane) {
  T value;
  __builtin_memcpy(&value, vector + lane * sizeof value, sizeof value);
  return value;
}

}  // namespace

void start_cache_model(Thread& first) {
  if (!settings.simulates_caches) return;
  // Not for the other threads, of which there may be thousands.
  system_call(SYS_madvise, &first.at<uint8_t>(thread_area::ll),
              thread_area::context_buckets - thread_area::ll, MADV_HUGEPAGE);
  constexpr uint32_t instruction_tag_shift = 16;
  i1_shape = shape_of(settings.i1, thread_area::i1, instruction_tag_shift);
  d1_shape = shape_of(settings.d1, thread_area::d1, 0);
  ll_shape = {static_cast<uint32_t>(std::countr_zero(settings.ll.line_size)),
              static_cast<uint32_t>(settings.ll.sets() - 1), settings.ll.ways};
}

void reset_simulation(Thread& thread) {
  // The context buckets lie between, and need the same.
  constexpr int32_t end = thread_area::signal_stack_top - thread_area::stack_size;
  system_call(SYS_madvise, &thread.at<uint8_t>(thread_area::ll), end - thread_area::ll,
              MADV_DONTNEED);
  thread.branch_history = 0;
}

[[gnu::flatten]] void fetch_miss_helper() { simulate_miss_site(i1_shape); }

[[gnu::flatten]] void data_miss_helper() { simulate_miss_site(d1_shape); }

[[gnu::flatten]] void repeated_string_helper() {
  Thread& thread = current_thread();
  simulate_string(thread, thread.registers[x86::rcx], thread.registers[x86::rsi],
                  thread.registers[x86::rdi]);
}

void simulate_interrupted_string(Thread& thread, const mcontext_t& context) {
  if (!settings.simulates_caches) return;
  thread.ticks = context.gregs[REG_R11];
  simulate_string(thread, context.gregs[REG_RCX], context.gregs[REG_RSI], context.gregs[REG_RDI]);
}

[[gnu::flatten]] void vector_access_helper() {
  Thread& thread = current_thread();
  const VariableAccesses access(thread);
  for (size_t lane = 0; lane < thread.deferred_addresses[0]; ++lane) {
    const bool is_active = access->is_evex
                               ? (lane_of<uint16_t>(thread.gather_mask, 0) >> lane & 1) != 0
                               : thread.gather_mask[(lane + 1) * access->size - 1] >= 0x80;
    if (!is_active) continue;
    const int64_t index = access->has_wide_indices ? lane_of<int64_t>(thread.gather_indices, lane)
                                                   : lane_of<int32_t>(thread.gather_indices, lane);
    access.count(!access->reads_rdi, 1);
    access.misses(!access->reads_rdi,
                  thread.helper_address + (static_cast<uint64_t>(index) << access->scale_log2));
  }
}

}  // namespace tally::engine

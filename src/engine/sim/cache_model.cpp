#include "engine/sim/cache_model.h"

#include <sys/mman.h>

#include <utility>

#include "engine/sim/last_level.h"

namespace tally::engine {

using namespace recording;

FirstLevelShape i1_shape, d1_shape;

namespace {

LastLevelShape ll_shape;

// With the default geometry known to the compiler, a miss takes far fewer instructions.
constexpr auto default_i1 = FirstLevelShape::of(default_first_level, thread_area::i1);
constexpr auto default_d1 = FirstLevelShape::of(default_first_level, thread_area::d1);
constexpr auto charged_d1 = FirstLevelShape::of(default_first_level, thread_area::d1, true);
constexpr auto default_ll = LastLevelShape::of(default_last_level);

int64_t stamp_of(const Thread& thread, const MissSite& site) {
  return static_cast<int64_t>(thread.ticks) + site.stamp;
}

void count_miss(Thread& thread, const MissSite& site) {
  __builtin_prefetch(&thread.counter(site.misses));
  auto& owed = thread.slab().owed_misses;
  if (const Slot due = std::exchange(owed[thread.next_owed_miss++ % std::size(owed)], site.misses))
    ++thread.counter(due);
  ++thread.running[site.event - 1];
}

void count_last_level_miss(Thread& thread, const MissSite& site) {
  ++thread.counter(site.misses + sizeof(uint64_t));
  ++thread.running[site.event];
}

// What misses the simulated D1 is likely to miss the real one, and the program is about to use it.
[[gnu::always_inline]] inline void prefetch_for_miss(Thread& thread,
                                                     const LastLevelShape& last_level,
                                                     uint64_t address) {
  __builtin_prefetch(pointer<char>(address));
  LastLevel(thread, last_level).prefetch(address);
}

// Returns how many levels it missed.
uint8_t simulate(Thread& thread, const FirstLevelShape& shape, const LastLevelShape& last_level,
                 const MissSite& site, uint64_t address, bool shares_stamp) {
  const uint64_t end = address + site.size;
  const uint64_t start = site.skips_first_line ? align_down(end - 1, shape.line_size()) : address;
  if (!FirstLevel(thread, shape).misses(start, end - start, stamp_of(thread, site), shares_stamp))
    return 0;
  count_miss(thread, site);
  if (!LastLevel(thread, last_level).misses(address, site.size)) return 1;
  count_last_level_miss(thread, site);
  return 2;
}

// Apart, so that the common case saves fewer registers.
template <const FirstLevelShape& shape, const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::noinline, gnu::flatten]] void simulate_rare_site() {
  Thread& thread = current_thread();
  const MissSite& last = *pointer<MissSite>(thread.helper_argument);
  const int64_t step = last.event == d1_write_misses ? -8 : 8;
  for (int back = last.unchecked; back >= 0; --back) {
    const MissSite site{static_cast<Slot>(last.misses - back * 2 * sizeof(uint64_t)),
                        last.size,
                        static_cast<int16_t>(last.stamp - back),
                        last.event,
                        0,
                        last.skips_first_line};
    simulate(thread, shape, last_level, site, thread.helper_address - back * step, false);
  }
}

template <const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::flatten, gnu::noinline]] void fetch_from_last_level() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  if (LastLevel(thread, last_level).misses(thread.helper_address, site.size))
    count_last_level_miss(thread, site);
}

// Code comes back so often that it is nearly always the newest in its set of LL.
template <const FirstLevelShape& shape, const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::flatten]] void simulate_fetch_miss() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  LastLevel(thread, last_level).prefetch(thread.helper_address);
  const uint64_t last = thread.helper_address + site.size - 1;
  const uint64_t line = align_down(last, shape.line_size());
  if ((line > thread.helper_address && !site.skips_first_line) ||
      !FirstLevel(thread, shape).try_miss(line, stamp_of(thread, site))) {
    return simulate_rare_site<shape, last_level>();
  }
  count_miss(thread, site);
  const LastLevel below(thread, last_level);
  if (!below.is_newest(thread.helper_address) ||
      !below.is_newest(thread.helper_address + site.size - 1))
    fetch_from_last_level<last_level>();
}

// The usual case is a copy, whose every other vector spans two lines.
template <const FirstLevelShape& shape, const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::flatten, gnu::noinline]] void simulate_spanning_access() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  const FirstLevel cache(thread, shape);
  const uint64_t first = align_down(thread.helper_address, shape.line_size());
  const uint64_t second = first + shape.line_size();
  if (site.unchecked != 0 || site.size > shape.line_size() || shape.set_mask == 0 ||
      !cache.try_hit(first, stamp_of(thread, site))) {
    return simulate_rare_site<shape, last_level>();
  }
  if (cache.try_hit(second, stamp_of(thread, site))) return;
  if (!cache.try_miss(second, stamp_of(thread, site)))
    return simulate_rare_site<shape, last_level>();
  count_miss(thread, site);
  if (LastLevel(thread, last_level).misses(thread.helper_address, site.size))
    count_last_level_miss(thread, site);
}

template <const FirstLevelShape& shape, const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::flatten]] void simulate_data_miss() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  const uint64_t address = thread.helper_address;
  prefetch_for_miss(thread, last_level, address);
  const uint64_t line = align_down(address, shape.line_size());
  const uint64_t end = address + site.size;
  if (end > line + shape.line_size()) return simulate_spanning_access<shape, last_level>();
  if (site.unchecked != 0 || end > line + last_level.line_size() ||
      !FirstLevel(thread, shape).try_miss(line, stamp_of(thread, site))) {
    return simulate_rare_site<shape, last_level>();
  }
  count_miss(thread, site);
  if (LastLevel(current_thread(), last_level).misses_line(thread.helper_address))
    count_last_level_miss(thread, site);
}

[[gnu::no_caller_saved_registers, gnu::noinline]] void charge_slowly(uint8_t missed_levels) {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  charge_access(thread, {site.data_site(), thread.helper_address, site.size, 1,
                         site.event == d1_write_misses, site.modifies, missed_levels});
}

// The usual case is a copy that hits two lines.
template <const FirstLevelShape& shape>
[[gnu::no_caller_saved_registers, gnu::flatten, gnu::noinline]] void simulate_rare_charge() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  const uint64_t address = thread.helper_address;
  const uint64_t second = align_up(address + 1, shape.line_size());
  const uint64_t rest = address + site.size - second;
  const FirstLevel cache(thread, shape);
  const bool hits_both = rest - 1 < shape.line_size() && shape.set_mask != 0 &&
                         cache.try_hit(second - shape.line_size(), stamp_of(thread, site)) &&
                         cache.try_hit(second, stamp_of(thread, site));
  if (hits_both && try_charge(thread, site.data_site(), address, second - address, 0)) {
    data_line(thread, second).used |= UINT64_MAX >> (shape.line_size() - rest);
  } else {
    charge_slowly(hits_both ? 0 : simulate(thread, shape, ll_shape, site, address, false));
  }
}

template <const FirstLevelShape& shape, const LastLevelShape& last_level>
[[gnu::no_caller_saved_registers, gnu::flatten]] void simulate_charged_access() {
  Thread& thread = current_thread();
  const MissSite& site = *pointer<MissSite>(thread.helper_argument);
  const uint64_t address = thread.helper_address;
  const uint64_t line = align_down(address, data::line_size);
  const FirstLevel cache(thread, shape);
  prefetch_for_miss(thread, last_level, address);
  if (address + site.size > line + std::min(shape.line_size(), last_level.line_size()))
    return simulate_rare_charge<shape>();
  uint8_t missed_levels = 0;
  if (!cache.try_hit(line, stamp_of(thread, site))) {
    if (!cache.try_miss(line, stamp_of(thread, site))) return simulate_rare_charge<shape>();
    count_miss(thread, site);
    missed_levels = LastLevel(thread, last_level).misses_line(address) ? 2 : 1;
    if (missed_levels == 2) count_last_level_miss(thread, site);
  }
  if (!try_charge(thread, site.data_site(), address, site.size, missed_levels))
    charge_slowly(missed_levels);
}

// One of the reads or writes that a string or vector instruction makes.
class VariableAccesses {
public:
  explicit VariableAccesses(Thread& thread)
      : thread_(thread), access_(std::bit_cast<VariableAccess>(thread.helper_argument)) {}
  const VariableAccess* operator->() const { return &access_; }
  void join_lanes(uint8_t count) { access_.size *= count; }

  void count(bool is_write, uint64_t times) const {
    thread_.counter(first_slot(is_write)) += times;
    thread_.total(is_write ? data_writes : data_reads) += times;
  }
  bool misses(bool is_write, uint64_t address) const {
    const MissSite site{first_slot(is_write) + 8, access_.size, access_.stamp,
                        is_write ? d1_write_misses : d1_read_misses};
    const uint8_t levels = simulate(thread_, d1_shape, ll_shape, site, address, true);
    charge(is_write, address, 1, levels);
    return levels != 0;
  }
  void charge(bool is_write, uint64_t address, uint64_t count, uint8_t missed_levels = 0) const {
    if (!settings.charges_data) return;
    const Slot site = first_slot(true) + 24 + (is_write ? sizeof(data::Site) : 0);
    charge_access(thread_, {site, address, access_.size, count, is_write, is_write, missed_levels});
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
    const uint64_t hits =
        std::min({access->reads_rsi ? elements_left_in_line(source, step) : repetitions,
                  uses_rdi ? elements_left_in_line(destination, step) : repetitions,
                  repetitions - done - 1});
    done += hits;
    if (hits == 0) continue;
    const uint64_t to_lowest = step < 0 ? hits * step : step;
    if (access->reads_rsi) access.charge(false, source + to_lowest, hits);
    if (uses_rdi) access.charge(access->writes_rdi, destination + to_lowest, hits);
  }
}

template <typename T>
T lane_of(const uint8_t* vector, size_t lane) {
  T value;
  __builtin_memcpy(&value, vector + lane * sizeof value, sizeof value);
  return value;
}

// A bit for each.
uint64_t active_lanes(const Thread& thread, const VariableAccesses& access) {
  const uint64_t lanes = thread.deferred_addresses[0];
  if (access->is_evex) return lane_of<uint64_t>(thread.lane_mask, 0) & UINT64_MAX >> (64 - lanes);
  uint64_t active = 0;
  for (size_t lane = 0; lane < lanes; ++lane)
    active |= uint64_t{thread.lane_mask[(lane + 1) * access->size - 1]} >> 7 << lane;
  return active;
}

// As many as deferred_addresses[0], from helper_address. Apart, so that a hit saves fewer
// registers.
[[gnu::no_caller_saved_registers, gnu::noinline, gnu::flatten]] void simulate_joined_lanes() {
  Thread& thread = current_thread();
  VariableAccesses access(thread);
  access.join_lanes(thread.deferred_addresses[0]);
  access.misses(!access->reads_rdi, thread.helper_address);
}

}  // namespace

void start_cache_model(Thread& first) {
  if (!settings.simulates_caches) return;
  // Not for the other threads, of which there may be thousands.
  system_call(SYS_madvise, &first.at<uint8_t>(thread_area::ll),
              thread_area::context_cache - thread_area::ll, MADV_HUGEPAGE);
  i1_shape = FirstLevelShape::of(settings.i1, thread_area::i1);
  d1_shape = FirstLevelShape::of(settings.d1, thread_area::d1, settings.charges_data);
  ll_shape = LastLevelShape::of(settings.ll);
}

void reset_simulation(Thread& thread) {
  // The context cache lies between, and needs the same.
  constexpr int32_t end = thread_area::signal_stack_top - thread_area::stack_size;
  system_call(SYS_madvise, &thread.at<uint8_t>(thread_area::ll), end - thread_area::ll,
              MADV_DONTNEED);
  thread.branch_history = 0;
}

void retire_all_lines(Thread& thread) {
  if (settings.charges_data) FirstLevel(thread, d1_shape).retire_all();
}

void simulate_moved_pages(Thread& thread, uint64_t from, uint64_t size, uint64_t to) {
  if (settings.simulates_caches && thread.is_counting && from != to)
    LastLevel(thread, ll_shape).move(from, size, to);
}

uint64_t fetch_miss_helper() {
  return reinterpret_cast<uint64_t>(i1_shape == default_i1 && ll_shape == default_ll
                                        ? &simulate_fetch_miss<default_i1, default_ll>
                                        : &simulate_fetch_miss<i1_shape, ll_shape>);
}

uint64_t data_miss_helper() {
  return reinterpret_cast<uint64_t>(d1_shape == default_d1 && ll_shape == default_ll
                                        ? &simulate_data_miss<default_d1, default_ll>
                                        : &simulate_data_miss<d1_shape, ll_shape>);
}

uint64_t charged_access_helper() {
  return reinterpret_cast<uint64_t>(d1_shape == charged_d1 && ll_shape == default_ll
                                        ? &simulate_charged_access<charged_d1, default_ll>
                                        : &simulate_charged_access<d1_shape, ll_shape>);
}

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

[[gnu::flatten]] void gathered_access_helper() {
  Thread& thread = current_thread();
  const VariableAccesses access(thread);
  for (uint64_t left = active_lanes(thread, access); left != 0; left &= left - 1) {
    const size_t lane = std::countr_zero(left);
    const int64_t index = access->has_wide_indices ? lane_of<int64_t>(thread.gather_indices, lane)
                                                   : lane_of<int32_t>(thread.gather_indices, lane);
    access.count(!access->reads_rdi, 1);
    access.misses(!access->reads_rdi,
                  thread.helper_address + (static_cast<uint64_t>(index) << access->scale_log2));
  }
}

[[gnu::flatten]] void masked_access_helper() {
  Thread& thread = current_thread();
  const VariableAccesses access(thread);
  const uint64_t active = active_lanes(thread, access);
  if (active == 0) return;
  const uint64_t first = access->is_packed ? 0 : std::countr_zero(active);
  const uint64_t end = access->is_packed ? count_bits(active) : std::bit_width(active);
  const uint64_t address = thread.helper_address + first * access->size;
  const uint64_t size = (end - first) * access->size;
  access.count(!access->reads_rdi, 1);
  const uint64_t line = align_down(address, d1_shape.line_size());
  if (!settings.charges_data && address + size <= line + d1_shape.line_size() &&
      FirstLevel(thread, d1_shape)
          .try_hit(line, static_cast<int64_t>(thread.ticks) + access->stamp))
    return;
  thread.helper_address = address;
  thread.deferred_addresses[0] = end - first;
  simulate_joined_lanes();
}

}  // namespace tally::engine

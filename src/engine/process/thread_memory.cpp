#include "engine/process/thread_memory.h"

#include "engine/switch.h"

namespace tally::engine {

using namespace recording;

namespace {

// Calls `visit` with the start and end, from GS, of each part of a thread's area that is mapped.
template <typename Visit>
void for_each_mapped_part(Visit visit) {
  using namespace thread_area;
  if (!addresses_are_scarce) {
    visit(scratch, 0);
    return visit(0, slab_size);
  }
  // A line takes at most a word, and a set at least a cache line and a word.
  const uint64_t last_level_size =
      settings.simulates_caches ? settings.ll.sets() * (8 * settings.ll.ways + 72) : 0;
  visit(scratch, scratch + scratch_size);
  visit(shadow_stack_limit(),
        std::min<int64_t>(i1, ll + static_cast<int64_t>(align_up(last_level_size, page_size))));
  if (settings.simulates_caches) visit(i1, context_cache);
  if (settings.most_contexts != 0)
    visit(context_cache, context_cache + context_cache_size -
                             (areas::contexts.end - int64_t{usable_end(areas::contexts)}));
  visit(branch_predictor, 0);
  visit(0, align_up(sizeof(ThreadSlab), page_size));
  for (const Area area : areas::all) {
    const bool is_unused = (area.start == areas::misses.start && !settings.simulates()) ||
                           (area.start == areas::contexts.start && settings.most_contexts == 0) ||
                           (area.start >= areas::tallies.start && !settings.charges_data);
    if (!is_unused) visit(align_down(area.start, page_size), usable_end(area));
  }
}

// Maps all the parts as private memory, and counts them in the footprint. Null if they do not fit.
uint8_t* reserve_thread_area() {
  using thread_area::private_size;
  if (!addresses_are_scarce) {
    uint8_t* const area = try_reserve(thread_area::size);
    if (area == nullptr) return nullptr;
    // The page below the shadow stack stays out of reach, to catch its overflow.
    system_call(SYS_mprotect, area + private_size + thread_area::shadow_stack_limit() - page_size,
                page_size, PROT_NONE);
    return area;
  }
  uint8_t* const area = set_addresses_aside(thread_area::size);
  int64_t mapped = 0;
  bool fits = true;
  for_each_mapped_part([&](int64_t start, int64_t end) {
    fits = fits && map_part(area + private_size + start, end - start);
    if (fits) mapped += end - start;
  });
  if (fits) return area;
  system_call(SYS_munmap, area, thread_area::size);
  footprint.add(-mapped);
  return nullptr;
}

// The size of the mapped parts from an offset on.
int64_t mapped_size_from(int64_t offset) {
  int64_t size = 0;
  for_each_mapped_part(
      [&](int64_t start, int64_t end) { size += start >= offset ? end - start : 0; });
  return size;
}

void discount_thread() {
  footprint.add(
      addresses_are_scarce ? -mapped_size_from(thread_area::scratch) : -int64_t{thread_area::size},
      -mapped_size_from(0));
}

}  // namespace

Thread* map_thread() {
  uint8_t* const area = reserve_thread_area();
  if (area == nullptr) return nullptr;
  footprint.add(0, mapped_size_from(0));
  auto* const thread = reinterpret_cast<Thread*>(area + thread_area::private_size + THREAD_START);
  thread->self = thread;
  thread->extent = claim_extent();
  if (map_slab(*thread)) return thread;
  unmap_thread(*thread);
  return nullptr;
}

void unmap_thread(Thread& thread) {
  system_call(SYS_munmap, &thread.at<uint8_t>(thread_area::scratch), thread_area::size);
  discount_thread();
}

// The limit on addresses follows the footprint down, so what is unmapped last must be small.
void unmap_own_thread_and_exit(Thread& thread, int status) {
  using thread_area::branch_predictor;
  using thread_area::scratch;
  system_call(SYS_munmap, &thread.at<uint8_t>(scratch), branch_predictor - scratch);
  system_call(SYS_munmap, &thread.slab(), slab_size);
  {
    const EngineLock lock;
    discount_thread();
  }
  unmap_and_exit(&thread.at<uint8_t>(branch_predictor), -branch_predictor, status);
}

bool map_slab(Thread& thread) {
  bool is_mapped = true;
  for_each_mapped_part([&](int64_t start, int64_t end) {
    if (start >= 0)
      is_mapped &= map_extent_at(&thread.at<uint8_t>(start), thread.extent, start, end - start);
  });
  return is_mapped;
}

}  // namespace tally::engine

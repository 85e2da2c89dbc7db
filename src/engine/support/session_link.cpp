#include "engine/support/session_link.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <ctime>
#include <utility>

namespace tally::engine {

using namespace recording;

EngineSettings settings;

namespace {

Session* shared_session;
Log open_log;
Slot free_counter = areas::counters.start;
Slot free_miss_slot = areas::misses.start;

RecordHeader& record_in_progress() {
  return *pointer<RecordHeader>(address_of(open_log.header) +
                                open_log.header->size.load(std::memory_order_relaxed));
}

}  // namespace

void join_session(int file) {
  const int64_t address = system_call(SYS_mmap, next_engine_address(sizeof(Session)),
                                      sizeof(Session), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  shared_session = pointer<Session>(address);
  if (is_error(address) || shared_session->magic != Session::current_magic) {
    die("the engine is started by 'tally count', of the same version");
  }
  settings = shared_session->settings;
  addresses_are_scarce = settings.halvings != 0;
}

Session& session() { return *shared_session; }

void report(Problem problem) { session().problems |= problem; }

void ring_doorbell() {
  ++session().doorbell;
  system_call(SYS_futex, &session().doorbell, FUTEX_WAKE, 1);
}

uint32_t claim_extent() { return session().extent_count++; }

bool map_extent_at(void* place, uint32_t extent, Slot offset, size_t size) {
  // With no descriptor: duplicate the session's mapping, then point it at another offset.
  // The kernel counts the new mapping before it has dropped the one in its place.
  footprint.add(static_cast<int64_t>(size));
  const bool is_mapped =
      !is_error(
          system_call(SYS_mremap, shared_session, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, place)) &&
      !is_error(system_call(SYS_remap_file_pages, place, size, 0,
                            (extent * extent_size + offset) / page_size, MAP_NONBLOCK));
  footprint.add(-static_cast<int64_t>(size));
  system_call(SYS_madvise, place, size, MADV_DONTDUMP);
  return is_mapped;
}

uint8_t* map_extent(uint32_t extent, size_t size) {
  size = align_up(size, page_size);
  uint8_t* const place = try_reserve(size);
  if (place == nullptr) return nullptr;
  footprint.add(0, static_cast<int64_t>(size));
  if (map_extent_at(place, extent, 0, size)) return place;
  unmap_extent(place, size);
  return nullptr;
}

void unmap_extent(void* start, size_t size) {
  size = align_up(size, page_size);
  footprint.add(0, -static_cast<int64_t>(size));
  release(start, size);
}

Slot usable_end(Area area) {
  return area.start + align_up((area.end - area.start) >> settings.halvings, page_size);
}

bool ask(Mailbox& mailbox, Request request) {
  mailbox.request = request;
  ring_doorbell();
  const timespec patience{.tv_nsec = 20'000'000};
  while (mailbox.request == request) {
    if (!session().is_listening()) return false;
    system_call(SYS_futex, &mailbox.request, FUTEX_WAIT, static_cast<uint32_t>(request), &patience);
  }
  return true;
}

const Log& current_log() { return open_log; }

Log create_log(const LogOrigin& origin) {
  const uint32_t extent = claim_extent();
  auto* header = reinterpret_cast<LogHeader*>(map_extent(extent, settings.log_size()));
  if (header == nullptr) return {};
  header->origin = origin;
  header->size = sizeof(LogHeader);
  header->kind = ExtentKind::log;
  return {extent, header};
}

void switch_log(const Log& log) {
  if (open_log.header != nullptr) unmap_extent(open_log.header, settings.log_size());
  open_log = log;
}

void* begin_record(RecordKind kind, size_t size) {
  RecordHeader& header = record_in_progress();
  header = {kind, static_cast<uint32_t>(align_up(size, 8))};
  return &header;
}

void commit_record() {
  auto& size = open_log.header->size;
  size.store(size.load(std::memory_order_relaxed) + record_in_progress().size,
             std::memory_order_release);
}

Slot new_counter() { return std::exchange(free_counter, free_counter + sizeof(uint64_t)); }

Slot next_miss_slot() { return free_miss_slot; }

Slot new_miss_slots(uint32_t count) {
  return std::exchange(free_miss_slot, free_miss_slot + count * sizeof(uint64_t));
}

bool has_room_to_count() {
  constexpr uint32_t margin = 1 << 20;
  return free_counter + margin < usable_end(areas::counters) &&
         free_miss_slot + margin < usable_end(areas::misses) &&
         open_log.header->size + margin < settings.log_size();
}

bool has_ample_room_to_count() {
  const auto is_ample = [](Slot next, Area area) {
    return next - area.start < (area.end - area.start) / 4;
  };
  return is_ample(free_counter, areas::counters) && is_ample(free_miss_slot, areas::misses);
}

void keep_free_slots(Archive& archive) { archive.keep(free_counter, free_miss_slot); }

}  // namespace tally::engine

#pragma once

// The engine's side of the memory that it shares with tally.

#include "engine/support/archive.h"
#include "recording/count_log.h"

namespace tally::engine {

using recording::Slot;

// A private copy, which a program's stray write cannot reach through the shared mapping.
extern recording::EngineSettings settings;

// Maps the session; the descriptor may then be closed.
void join_session(int file);
recording::Session& session();
void report(recording::Problem problem);
void ring_doorbell();

uint32_t claim_extent();
// Maps the start of an extent. Null if there is no address space left.
uint8_t* map_extent(uint32_t extent, size_t size);
// Maps a part of an extent, in place of memory that the engine has mapped there.
bool map_extent_at(void* place, uint32_t extent, Slot offset, size_t size);
void unmap_extent(void* start, size_t size);

// Where the mapped part of an area of a slab ends.
Slot usable_end(recording::Area area);

// Waits for tally to answer the request. False if tally is gone.
bool ask(recording::Mailbox& mailbox, recording::Request request);

// All that follows needs the EngineLock.

struct Log {
  uint32_t extent = 0;
  recording::LogHeader* header = nullptr;
};
const Log& current_log();
// Its header is null on failure.
Log create_log(const recording::LogOrigin& origin);
// Unmaps the current log.
void switch_log(const Log& log);

// Room for a record and for `extra` bytes after it. It counts only once `commit_record` is called.
void* begin_record(recording::RecordKind kind, size_t size);
template <typename Record>
Record& begin_record(size_t extra = 0) {
  return *static_cast<Record*>(begin_record(Record::kind, sizeof(Record) + extra));
}
void commit_record();

Slot new_counter();
Slot next_miss_slot();
Slot new_miss_slots(uint32_t count);
// Whether one more trace can be counted.
bool has_room_to_count();
// Whether most of the room is left, for a process that goes on from this one's translations.
bool has_ample_room_to_count();
void keep_free_slots(Archive& archive);

}  // namespace tally::engine

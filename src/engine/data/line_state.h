#pragma once

// What a thread keeps about each line of its D1 when accesses are charged to data.

#include "engine/data/owner_tree.h"
#include "engine/thread.h"

namespace tally::engine {

// It takes the place of a Resident, and fills one line of the real cache.
struct DataLine {
  uint64_t tag;
  int64_t stamp;
  uint64_t used;  // a bit for each byte
  Slot tally;     // that fetched it, or 0
  LineOwners owners;

  void forget_owners() {
    for (Owner& owner : owners) __atomic_store_n(&owner, unknown_owner, __ATOMIC_RELAXED);
  }
};

enum class Permission : uint8_t { none, read, write };

// Only for a process with threads. Other threads change it too: see sharing.h.
struct SharedLine {
  uint64_t line;     // the rest holds only if this is the DataLine's
  uint64_t written;  // since this thread took it
  uint64_t written_by_others;
  uint64_t used_before_sharing;
  recording::data::Writer writer;
  Permission permission;
  bool is_taken;  // by another thread's write
  bool has_come_back;
  bool has_taken;  // from another thread, which does not yet know what was written
  uint8_t false_returns;
};

static_assert(sizeof(DataLine) == recording::data::line_size);
static_assert(sizeof(SharedLine) == recording::data::line_size);

// Offsets from GS. They lie in the gaps of D1's memory, so emptying that empties them.
namespace data_area {
constexpr uint64_t lines = 8192;
constexpr int32_t shared_lines = thread_area::d1 + int32_t{lines * sizeof(DataLine)};
constexpr uint32_t hash_log2 = 16;
constexpr int32_t tally_lists = thread_area::d1 + (3 << 20);
constexpr int32_t transfer_lists = tally_lists + int32_t{sizeof(Slot) << hash_log2};

constexpr int64_t place_of(uint64_t address) {
  return static_cast<int64_t>(address & (lines - 1) * recording::data::line_size);
}
}  // namespace data_area

inline DataLine& data_line(const Thread& thread, uint64_t address) {
  return thread.at<DataLine>(thread_area::d1 + data_area::place_of(address));
}
inline SharedLine& shared_line(const Thread& thread, uint64_t address) {
  return thread.at<SharedLine>(data_area::shared_lines + data_area::place_of(address));
}

}  // namespace tally::engine

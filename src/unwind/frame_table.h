#pragma once

// Finds the call frame information (CFI) of an address. Like everything in this folder it takes no
// locks and allocates nothing, so a signal handler may use it.

#include <cstdint>
#include <optional>
#include <span>

#include "unwind/cursor.h"

namespace tally::unwind {

// One stretch of code and the programs that describe its frames: an FDE with its CIE.
struct FrameDescription {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t code_alignment = 0;
  uint64_t data_alignment = 0;  // in two's complement
  uint64_t return_register = 0;
  uint8_t pointer_encoding = 0;
  bool is_signal_frame = false;
  Cursor common_program;
  Cursor program;
};

struct IndexEntry {
  uint64_t start = 0;
  uint64_t offset = 0;  // of the description in its section
};

// A binary's .eh_frame or .debug_frame. It points into memory that the caller keeps.
class FrameTable {
public:
  enum class Kind : uint8_t { eh_frame, debug_frame };

  FrameTable() = default;
  explicit FrameTable(const Section& frames, Kind kind = Kind::eh_frame)
      : frames_(frames), kind_(kind) {}

  // Where an .eh_frame_hdr says that .eh_frame starts.
  static std::optional<uint64_t> frames_address(const Section& header);

  // A search needs one of these two. The first fails if the header has no usable table.
  bool use_header(const Section& header);
  void build_index(std::span<IndexEntry> storage);
  size_t index_capacity() const;

  std::optional<FrameDescription> find(uint64_t address) const;
  // Goes through the section in its own order: start with an `offset` of 0. It needs no index.
  std::optional<FrameDescription> next(uint64_t& offset) const;
  const Section& frames() const { return frames_; }

private:
  struct Entry;
  std::optional<Entry> entry_at(uint64_t offset) const;
  std::optional<FrameDescription> description_at(uint64_t offset) const;
  IndexEntry indexed(size_t position) const;

  Section frames_;
  Kind kind_ = Kind::eh_frame;
  size_t count_ = 0;
  const IndexEntry* index_ = nullptr;
  Section header_;
  size_t header_table_ = 0;
};

}  // namespace tally::unwind

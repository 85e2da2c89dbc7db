#pragma once

// Keeps what was slow to work out from a binary, in $XDG_CACHE_HOME/tally. Nothing here fails: what
// is missing, damaged or cannot be written only has to be worked out again.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/reader.h"
#include "symbols/elf_file.h"

namespace tally {

// One file of the cache: numbered records about one build.
class CacheEntry {
public:
  // The records must follow from `sources` alone, of which the first gives the build id and others
  // may be null. Any change to one of them, or to tally itself, leads to another entry.
  CacheEntry(std::string_view kind, std::initializer_list<const ElfFile*> sources);

  // False if the cache is off or unusable, or the entry is full.
  bool has_room() const { return room_ > 0; }

  std::optional<std::string> find(uint64_t key) const;
  void add(uint64_t key, std::string record);
  // Replaces the file if there are new records. Of two writers, the later one's file stays.
  void save();

private:
  struct Slot {
    uint64_t key = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t checksum = 0;
  };

  void read_slots();
  uint64_t checksum(uint64_t key, std::string_view record) const;

  std::string path_;
  uint64_t seed_ = 0;
  int64_t room_ = 0;  // in bytes
  Descriptor file_;
  std::map<uint64_t, Slot> slots_;
  std::map<uint64_t, std::string> added_;
};

// A record is a series of lists of plain rows. Only the tally that wrote it ever reads it.
template <typename Rows>
void pack(std::string& record, const Rows& rows) {
  static_assert(std::is_trivially_copyable_v<typename Rows::value_type>);
  const uint64_t size = rows.size() * sizeof rows[0];
  record.append(reinterpret_cast<const char*>(&size), sizeof size);
  record.append(reinterpret_cast<const char*>(rows.data()), size);
}

template <typename Rows>
void unpack(Reader& record, Rows& rows) {
  const std::string_view bytes = record.take(record.read<uint64_t>("size"), "list");
  rows.resize(bytes.size() / sizeof rows[0]);
  bytes.copy(reinterpret_cast<char*>(rows.data()), rows.size() * sizeof rows[0]);
}

}  // namespace tally

// The target for the files of the symbol cache.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "symbols/disk_cache.h"
#include "targets.h"

namespace tally::fuzz {
namespace {

constexpr std::string_view cached_records[] = {"first", "", "the third record"};

// Checksums depend on this program, so no seed can hold a sound file.
struct SoundEntry {
  SoundEntry() {
    const std::filesystem::path home = std::filesystem::absolute("fuzzed-cache");
    std::filesystem::remove_all(home);
    setenv("XDG_CACHE_HOME", home.c_str(), 1);
    CacheEntry entry("test", {&binary});
    for (uint64_t key = 0; key < std::size(cached_records); ++key) {
      entry.add(key, std::string(cached_records[key]));
    }
    entry.save();
    path = std::filesystem::directory_iterator(home / "tally/symbols")->path();
    bytes = read_file(path);
  }

  ElfFile binary{"/proc/self/exe"};
  std::string path;
  std::string bytes;
};

}  // namespace

// The input gives the file's size, and the bits that differ from a sound one. A record may be lost,
// but never changed.
void cache_file(std::string_view input) {
  static const SoundEntry sound;
  std::string damaged(input);
  for (size_t at = 0; at < std::min(input.size(), sound.bytes.size()); ++at) {
    damaged[at] = static_cast<char>(damaged[at] ^ sound.bytes[at]);
  }
  std::filesystem::remove(sound.path);
  std::ofstream(sound.path) << damaged;
  CacheEntry entry("test", {&sound.binary});
  for (uint64_t key = 0; key < std::size(cached_records); ++key) {
    const std::optional<std::string> record = entry.find(key);
    if (record && *record != cached_records[key]) std::abort();
  }
  if (input.size() % 32 != 0) return;
  entry.add(7, "another");
  entry.save();
}

}  // namespace tally::fuzz

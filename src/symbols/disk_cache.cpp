#include "symbols/disk_cache.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/installation.h"
#include "base/text.h"

namespace tally {
namespace {

constexpr uint64_t default_cache_megabytes = 256;
constexpr size_t most_cache_entries = 1000;

uint64_t cache_capacity() {
  const char* text = std::getenv("TALLY_CACHE_MB");
  const uint64_t megabytes =
      text == nullptr || *text == '\0' ? default_cache_megabytes : parse_unsigned(text).value_or(0);
  return std::min<uint64_t>(megabytes, UINT32_MAX) << 20;
}

// Makes the folder and those above it, but never inside another user's, as sudo would have it.
bool make_private_folder(const std::filesystem::path& folder) {
  struct stat status {};
  if (stat(folder.c_str(), &status) == 0) return status.st_uid == geteuid() || status.st_uid == 0;
  return folder.has_relative_path() && make_private_folder(folder.parent_path()) &&
         (mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST);
}

// Empty unless there is one that only this user can write to.
std::string cache_folder() {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string base = chosen != nullptr && *chosen == '/' ? chosen
                           : home != nullptr && *home == '/'   ? home + std::string("/.cache")
                                                               : "";
  const std::string folder = base + "/tally/symbols";
  struct stat status {};
  const bool is_private = !base.empty() && make_private_folder(folder) &&
                          stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                          (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? folder : "";
}

void drop_least_recently_used(const std::filesystem::path& folder) {
  std::vector<std::tuple<time_t, long, uint64_t, std::string>> files;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error); !error && file != end(file);
       file.increment(error)) {
    struct stat status {};
    if (lstat(file->path().c_str(), &status) != 0) continue;
    files.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, file->path());
  }
  std::ranges::sort(files, std::greater());
  const uint64_t capacity = cache_capacity();
  uint64_t bytes = 0;
  size_t entries = 0;
  for (const auto& [seconds, nanoseconds, size, path] : files) {
    bytes += size;
    if (bytes > capacity || ++entries > most_cache_entries) unlink(path.c_str());
  }
}

// Empty if the file has fewer.
std::string bytes_of(const Descriptor& file, uint64_t offset, uint64_t size) {
  std::string bytes(size, '\0');
  const ssize_t got = pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
  if (got != static_cast<ssize_t>(size)) bytes.clear();
  return bytes;
}

}  // namespace

CacheEntry::CacheEntry(std::string_view kind, std::initializer_list<const ElfFile*> sources) {
  constexpr size_t longest_id = 64;
  const std::string& build_id = (*sources.begin())->build_id();
  struct stat own {};
  if (build_id.empty() || cache_capacity() == 0 || stat(own_executable().c_str(), &own) != 0)
    return;
  std::string identity = identity_of(own);
  for (const ElfFile* source : sources) {
    if (source != nullptr && source->identity().empty()) return;
    identity += "|" + (source != nullptr ? source->identity() : "");
  }
  const std::string folder = cache_folder();
  if (folder.empty()) return;
  const std::string name = fmt::format("{}-{:016x}.{}", build_id.substr(0, longest_id),
                                       XXH3_64bits(identity.data(), identity.size()), kind);
  path_ = folder + "/" + name;
  seed_ = XXH3_64bits(name.data(), name.size());
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (access(folder.c_str(), W_OK) == 0) {
    room_ = static_cast<int64_t>(std::min(cache_capacity(), file_size.rlim_cur) / 2);
  }
  read_slots();
}

// A file is the size of its table of slots, that table, and the records. A damaged slot leads to
// bytes that fail its checksum.
void CacheEntry::read_slots() {
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) return;
  futimens(file_.get(), nullptr);
  const auto file_size = static_cast<uint64_t>(status.st_size);
  uint64_t table_size = 0;
  if (pread(file_.get(), &table_size, sizeof table_size, 0) < 0 || table_size > file_size) return;
  const std::string table = bytes_of(file_, sizeof table_size, table_size);
  for (Reader rows(path_, table); rows.remaining() >= sizeof(Slot);) {
    const auto slot = rows.read<Slot>("slot");
    if (slot.size > file_size) continue;
    slots_[slot.key] = slot;
    room_ -= static_cast<int64_t>(slot.size + sizeof slot);
  }
}

uint64_t CacheEntry::checksum(uint64_t key, std::string_view record) const {
  return XXH3_64bits_withSeed(record.data(), record.size(), seed_ + key);
}

std::optional<std::string> CacheEntry::find(uint64_t key) const {
  const auto slot = slots_.find(key);
  if (slot == slots_.end()) return std::nullopt;
  std::string record = bytes_of(file_, slot->second.offset, slot->second.size);
  if (checksum(key, record) != slot->second.checksum) return std::nullopt;
  return record;
}

void CacheEntry::add(uint64_t key, std::string record) {
  room_ -= static_cast<int64_t>(record.size() + sizeof(Slot));
  if (has_room()) added_[key] = std::move(record);
}

void CacheEntry::save() {
  if (added_.empty()) return;
  std::map<uint64_t, std::string> records = std::exchange(added_, {});
  for (const auto& [key, slot] : slots_) {
    if (std::optional<std::string> record = find(key)) records.emplace(key, std::move(*record));
  }
  std::vector<Slot> table;
  uint64_t offset = sizeof(uint64_t) + records.size() * sizeof(Slot);
  for (const auto& [key, record] : records) {
    table.push_back({key, offset, record.size(), checksum(key, record)});
    offset += record.size();
  }
  std::string bytes;
  bytes.reserve(offset);
  pack(bytes, table);
  for (const auto& [key, record] : records) bytes += record;
  try {
    unlink(path_.c_str());  // or a link or a pipe in its place would be written through
    write_file(path_, bytes);
  } catch (const Error&) {
    return;
  }
  drop_least_recently_used(std::filesystem::path(path_).parent_path());
}

}  // namespace tally

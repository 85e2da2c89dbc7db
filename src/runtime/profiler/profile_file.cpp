#include "runtime/profiler/profile_file.h"

#include <sys/stat.h>

#include <atomic>
#include <cstdio>

namespace tally::profiler {
namespace {

constexpr size_t first_capacity = 64 * 1024;
constexpr uint64_t trailer[] = {0, 1, 0};

uint64_t hash_of(std::span<const uint64_t> stack) {
  uint64_t hash = 0;
  for (const uint64_t address : stack) hash = (hash ^ address ^ hash >> 29) * 0x9e3779b97f4a7c15;
  return hash >> 32;
}

}  // namespace

bool ProfileFile::open(std::string_view path, uint64_t microseconds_per_sample) {
  path_.clear() << path;
  capacity_ = text_start_ = first_capacity;
  image_ = allocate<char>(capacity_);
  if (image_ == nullptr) return false;
  const uint64_t header[] = {0, 3, 0, microseconds_per_sample, 0};
  std::memset(image_, '\n', capacity_);
  std::ranges::copy(trailer, std::ranges::copy(header, word_at(0)).out);
  std::ranges::fill(recent_records_, 0);
  records_end_ = sizeof header;

  struct stat status {};
  const bool exists = lstat(path_.c_str(), &status) == 0;
  is_replaceable_ = !exists || S_ISREG(status.st_mode);
  is_live_ = false;
  if (is_replaceable_ && replace_file()) return true;
  is_replaceable_ = false;
  if (S_ISFIFO(status.st_mode) || OpenFile(path_.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK))
    return true;
  release();
  return false;
}

bool ProfileFile::flush() {
  struct stat status {};
  const bool is_stream = stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  return is_live_ || is_stream || publish();
}

bool ProfileFile::close() {
  const bool was_live = is_live_;
  resize(used());
  const bool is_saved = publish() || was_live;
  release();
  return is_saved;
}

void ProfileFile::add_sample(std::span<const uint64_t> stack, uint64_t count) {
  uint32_t& recent = recent_records_[hash_of(stack) % std::size(recent_records_)];
  if (uint64_t* known = word_at(0) + recent;
      recent != 0 && std::ranges::equal(std::span(known + 2, known[1]), stack)) {
    known[0] += count;
    return;
  }
  const size_t size = 2 * sizeof(uint64_t) + stack.size_bytes();
  if (!make_room(size)) return;
  // The old trailer is overwritten last, in case the process is killed meanwhile.
  uint64_t* record = word_at(records_end_);
  std::ranges::copy(trailer, std::ranges::copy(stack.subspan(1), record + 3).out);
  std::atomic_signal_fence(std::memory_order_release);
  std::ranges::copy(std::initializer_list<uint64_t>{count, stack.size(), stack[0]}, record);
  recent = static_cast<uint32_t>(records_end_ / sizeof(uint64_t));
  records_end_ += size;
}

void ProfileFile::add_line(std::string_view line) {
  if (!make_room(line.size() + 1)) return;
  text_start_ -= line.size() + 1;
  std::ranges::copy(line, image_ + text_start_);
}

bool ProfileFile::make_room(size_t size) {
  if (used() + size < capacity_) return true;
  if (!resize(2 * capacity_)) return false;
  if (is_replaceable_) replace_file();
  return true;
}

// Moves the image into new memory, which is not yet the file's.
bool ProfileFile::resize(size_t capacity) {
  char* image = allocate<char>(capacity);
  if (image == nullptr) return false;
  const size_t text_size = capacity_ - text_start_;
  std::memset(image, '\n', capacity);
  std::memcpy(image, image_, records_end_ + trailer_size);
  std::memcpy(image + capacity - text_size, image_ + text_start_, text_size);
  release();
  image_ = image;
  capacity_ = capacity;
  text_start_ = capacity - text_size;
  is_live_ = false;
  return true;
}

bool ProfileFile::publish() {
  if (is_replaceable_) return replace_file();
  const OpenFile file(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
  return file && write_fully(file.get(), {image_, capacity_});
}

bool ProfileFile::replace_file() {
  Text temporary;
  temporary << path_.view() << ".tmp" << static_cast<uint64_t>(getpid());
  const OpenFile file(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (!file) return false;
  if (!write_fully(file.get(), {image_, capacity_}) ||
      rename(temporary.c_str(), path_.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    return false;
  }
  void* mapped = mmap(nullptr, capacity_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped != MAP_FAILED) {
    release();
    madvise(mapped, capacity_, MADV_DONTFORK);
    image_ = static_cast<char*>(mapped);
    is_live_ = true;
  }
  return true;
}

void ProfileFile::release() {
  munmap(image_, capacity_);
  image_ = nullptr;
}

}  // namespace tally::profiler

#include "runtime/profiler/profile_file.h"

#include <atomic>
#include <cstring>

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

int64_t ProfileFile::open(std::string_view path, uint64_t microseconds_per_sample) {
  path_.clear() << path;
  capacity_ = text_start_ = first_capacity;
  image_ = map_pages<char>(capacity_);
  if (image_ == nullptr) return -ENOMEM;
  const uint64_t header[] = {0, 3, 0, microseconds_per_sample, 0};
  std::memset(image_, '\n', capacity_);
  std::ranges::copy(trailer, std::ranges::copy(header, word_at(0)).out);
  std::ranges::fill(recent_records_, 0);
  records_end_ = sizeof header;

  struct stat status {};
  const bool exists = get_status(path_.c_str(), status, AT_SYMLINK_NOFOLLOW) == 0;
  is_replaceable_ = !exists || S_ISREG(status.st_mode);
  is_live_ = false;
  if (is_replaceable_ && replace_file() == 0) return 0;
  is_replaceable_ = false;
  if (S_ISFIFO(status.st_mode)) return 0;
  const OpenFile file(path_.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK);
  if (!file) release();
  return std::min(file.get(), 0);
}

int64_t ProfileFile::flush() {
  struct stat status {};
  const bool is_stream = get_status(path_.c_str(), status) == 0 && !S_ISREG(status.st_mode);
  return is_live_ || is_stream ? 0 : publish();
}

int64_t ProfileFile::close() {
  const bool was_live = is_live_;
  resize(used());
  const int64_t result = publish();
  release();
  return was_live ? 0 : result;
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
  char* image = map_pages<char>(capacity);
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

int64_t ProfileFile::publish() {
  if (is_replaceable_) return replace_file();
  return OpenFile(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC).write({image_, capacity_});
}

int64_t ProfileFile::replace_file() {
  return replacer_.replace(path_.c_str(), {image_, capacity_}, [this](int file) {
    const int64_t mapped =
        system_call(SYS_mmap, 0, capacity_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (is_error(mapped)) return;
    release();
    system_call(SYS_madvise, mapped, capacity_, MADV_DONTFORK);
    image_ = pointer<char>(mapped);
    is_live_ = true;
  });
}

void ProfileFile::release() {
  system_call(SYS_munmap, image_, capacity_);
  image_ = nullptr;
}

}  // namespace tally::profiler

#include "runtime/compiled/lines/count_image.h"

#include <cstring>

namespace tally::compiled {
namespace {

const cnt::UnitHeader& unit_at(const char* table) {
  return *reinterpret_cast<const cnt::UnitHeader*>(table);
}

size_t counters_in(const char* table, const char* end) {
  size_t counters = 0;
  for (; table < end; table += unit_at(table).size) counters += unit_at(table).counters;
  return counters;
}

size_t path_size_of(const ThisModule& module) { return cnt::padded(std::strlen(module.path)); }

const cnt::FileHeader* header_of(const char* file, size_t size) {
  const bool is_known =
      size >= sizeof(cnt::FileHeader) && std::memcmp(file, cnt::magic, sizeof cnt::magic) == 0;
  return is_known ? reinterpret_cast<const cnt::FileHeader*>(file) : nullptr;
}

uint64_t checksum_of(const char* file, size_t size) {
  return cnt::checksum(file + cnt::checksummed_from, size - cnt::checksummed_from);
}

}  // namespace

CountImage::CountImage(const ThisModule& module, const char* tables, const char* tables_end)
    : tables_(tables),
      tables_end_(tables_end),
      bytes_(sizeof(cnt::FileHeader) + path_size_of(module) + (tables_end - tables) +
             counters_in(tables, tables_end) * sizeof(uint64_t)) {
  if (bytes_.size() == 0) return;
  header() = {.version = cnt::version,
              .path_size = static_cast<uint32_t>(path_size_of(module)),
              .tables_size = static_cast<uint64_t>(tables_end - tables),
              .counters = counters_in(tables, tables_end),
              .program_time = module.modified,
              .writer = process_identity()};
  std::memcpy(header().magic, cnt::magic, sizeof cnt::magic);
  char* path = bytes_.data() + sizeof(cnt::FileHeader);
  std::memcpy(path, module.path, header().path_size);
  std::memcpy(path + header().path_size, tables, header().tables_size);
}

uint64_t* CountImage::counters() const {
  return reinterpret_cast<uint64_t*>(bytes_.data() + bytes_.size()) - header().counters;
}

void CountImage::add_counters(intptr_t distance) {
  uint64_t* sum = counters();
  for (const char* table = tables_; table < tables_end_; table += unit_at(table).size) {
    const auto* counts =
        reinterpret_cast<const uint64_t*>(table + unit_at(table).counters_offset + distance);
    for (size_t i = 0; i < unit_at(table).counters; ++i) {
      *sum++ += __atomic_load_n(&counts[i], __ATOMIC_RELAXED);
    }
  }
}

const char* CountImage::add_file(const char* file, size_t size) {
  const cnt::FileHeader* old = header_of(file, size);
  if (old == nullptr) return "it is not a .cnt file";
  if (old->version != cnt::version) return "it is of another version of the format";
  if (size % 8 != 0 || old->checksum != checksum_of(file, size)) return "it is corrupt";
  const size_t tail_size = header().tables_size + header().counters * sizeof(uint64_t);
  if (size != sizeof *old + old->path_size + tail_size ||
      std::memcmp(file + size - tail_size, tables_, header().tables_size) != 0) {
    return "it is of another program, or the program has been rebuilt";
  }
  if (old->program_time != header().program_time) {
    return "the program has been rebuilt: its modification time differs (lprof -m -T ignores that)";
  }
  const uint64_t* counts = reinterpret_cast<const uint64_t*>(file + size) - header().counters;
  for (size_t i = 0; i < header().counters; ++i) counters()[i] += counts[i];
  return nullptr;
}

void CountImage::seal() { header().checksum = checksum_of(bytes_.data(), bytes_.size()); }

bool is_own_count_file(const char* file, size_t size) {
  const cnt::FileHeader* header = header_of(file, size);
  return header != nullptr && header->writer == process_identity();
}

}  // namespace tally::compiled

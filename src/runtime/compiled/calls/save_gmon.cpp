#include "runtime/compiled/calls/save_gmon.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/gmon_layout.h"
#include "runtime/compiled/calls/arc_table.h"
#include "runtime/compiled/common/data_file.h"

namespace tally::compiled {

[[gnu::visibility("hidden")]] void outside_caller() asm("called_from_outside");

namespace {

// Stores what fits, and measures all.
class GmonWriter {
public:
  GmonWriter(const ThisModule& module, const Pages& room) : module_(module), room_(room) {}

  size_t size() const { return size_; }

  void add_bytes(const void* bytes, size_t size) {
    if (size_ + size <= room_.size()) std::memcpy(room_.data() + size_, bytes, size);
    size_ += size;
  }

  // Readers add up records, so counts too large for their field take several.
  void add_histogram(const TimeHistogram& histogram) {
    const uint64_t low = histogram.start - module_.bias;
    bool has_more = histogram.bins > 0;
    for (uint64_t written = 0; has_more; written += UINT16_MAX) {
      add_record(gmon::Tag::histogram,
                 gmon::Histogram<uint64_t>{low, low + histogram.bins * bytes_per_bin,
                                           static_cast<uint32_t>(histogram.bins),
                                           samples_per_second, "seconds", 's'});
      has_more = false;
      for (size_t bin = 0; bin < histogram.bins; ++bin) {
        const uint64_t left =
            histogram.samples[bin] > written ? histogram.samples[bin] - written : 0;
        const uint16_t samples = left > UINT16_MAX ? UINT16_MAX : left;
        add_bytes(&samples, sizeof samples);
        has_more |= left > UINT16_MAX;
      }
    }
  }

  void add_arc(const CountedArc& arc) {
    // A call that never returns may be its function's last instruction.
    const uintptr_t site = arc.from - 1;
    const bool is_inside = module_.code_start <= site && site < module_.code_end;
    const uintptr_t from = is_inside ? site : reinterpret_cast<uintptr_t>(&outside_caller);
    for (uint64_t left = __atomic_load_n(&arc.calls, __ATOMIC_RELAXED); left > 0;) {
      const uint32_t calls = left > UINT32_MAX ? UINT32_MAX : left;
      add_record(gmon::Tag::arc,
                 gmon::Arc<uint64_t>{from - module_.bias, arc.to - module_.bias, calls});
      left -= calls;
    }
  }

private:
  template <typename Record>
  void add_record(gmon::Tag tag, const Record& record) {
    add_bytes(&tag, sizeof tag);
    add_bytes(&record, sizeof record);
  }

  const ThisModule& module_;
  const Pages& room_;
  size_t size_ = 0;
};

// gmon.out, after "NAME." for a shared object and before ".PID" for a forked child. As in glibc,
// GMON_OUT_PREFIX gives PREFIX.PID instead.
const char* gmon_path(const ThisModule& module) {
  const char* prefix = secure_getenv("GMON_OUT_PREFIX");
  const char* stem = prefix != nullptr ? prefix : "gmon.out";
  const char* name = last_name(stem);
  char process[16] = "";
  if (prefix != nullptr || module.is_in_forked_child()) {
    std::snprintf(process, sizeof process, ".%d", getpid());
  }
  static char path[2 * PATH_MAX];
  std::snprintf(path, sizeof path, "%.*s%s%s%s%s", static_cast<int>(name - stem), stem,
                module.is_shared_object ? module.name : "", module.is_shared_object ? "." : "",
                name, process);
  return path;
}

// Returns an errno value, or 0.
int write_gmon(const char* path, const ThisModule& module, const TimeHistogram& histogram,
               const ThreadBlocks& arc_tables) {
  const LockedFile old(path);
  // A shared object that is loaded again adds to what it wrote before.
  gmon::Header header{{'g', 'm', 'o', 'n'}, gmon::version, process_identity() + module.modified, 0};
  const bool appends =
      old.size() >= sizeof header && std::memcmp(old.data(), &header, sizeof header) == 0;
  // Threads that still run may add arcs between the measuring and the writing.
  for (size_t size = 0;;) {
    const Pages room(size + 4096);
    if (room.size() == 0) return ENOMEM;
    GmonWriter writer(module, room);
    if (appends) writer.add_bytes(old.data(), old.size());
    if (!appends) writer.add_bytes(&header, sizeof header);
    writer.add_histogram(histogram);
    arc_tables.for_each([&](const char* table) {
      reinterpret_cast<const ArcTable*>(table)->for_each(
          [&](const CountedArc& arc) { writer.add_arc(arc); });
    });
    size = writer.size();
    if (size <= room.size()) return replace_file(path, room.data(), size) ? 0 : errno;
  }
}

}  // namespace

void save_gmon(const ThisModule& module, const TimeHistogram& histogram,
               const ThreadBlocks& arc_tables) {
  const char* path = gmon_path(module);
  const int error = write_gmon(path, module, histogram, arc_tables);
  if (error != 0) say("%s: cannot write: %s", path, std::strerror(error));
}

}  // namespace tally::compiled

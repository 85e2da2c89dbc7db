#include "symbols/jitdump.h"

#include <algorithm>

#include "base/reader.h"
#include "base/text.h"

namespace tally {
namespace {

// As in perf's jitdump-specification.txt.
struct JitdumpHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};
struct JitdumpPrefix {
  uint32_t kind, size;
  uint64_t time;
};
struct JitdumpLoad {
  uint32_t pid, tid;
  uint64_t mapped_at, start, size, number;
};
struct JitdumpMove {
  uint32_t pid, tid;
  uint64_t mapped_at, old_start, start, size, number;
};
enum JitdumpKind : uint32_t { jitdump_load = 0, jitdump_move = 1 };
constexpr uint32_t jitdump_magic = 0x4A695444;
constexpr uint64_t has_processor_times = 1;

}  // namespace

bool is_jitdump_path(std::string_view path) {
  return base_name(path).starts_with("jit-") && path.ends_with(".dump");
}

size_t Jitdump::add_records(std::string_view bytes) {
  Reader in("jitdump", bytes);
  if (!has_header_) {
    if (in.remaining() < sizeof(JitdumpHeader)) return 0;
    const auto header = Reader(in).read<JitdumpHeader>();
    if (header.magic != jitdump_magic || header.size < sizeof header ||
        header.size > in.remaining()) {
      return 0;
    }
    in.skip(header.size);
    has_header_ = true;
    has_times_ = (header.flags & has_processor_times) == 0;
  }
  while (in.remaining() >= sizeof(JitdumpPrefix)) {
    const auto prefix = Reader(in).read<JitdumpPrefix>();
    if (prefix.size < sizeof prefix || prefix.size > in.remaining()) break;
    add_record(prefix.kind, prefix.time, in.take(prefix.size).substr(sizeof prefix));
  }
  return in.offset();
}

void Jitdump::add_record(uint32_t kind, uint64_t time, std::string_view body) {
  Reader in("jitdump", body);
  Arrival arrival{arrivals_.empty() ? time : std::max(time, arrivals_.back().time)};
  uint64_t number = 0;
  if (kind == jitdump_load && body.size() > sizeof(JitdumpLoad)) {
    const auto load = in.read<JitdumpLoad>();
    const std::string_view rest = in.take(in.remaining());
    arrival = {arrival.time, load.start, load.size, std::string(up_to_nul(rest))};
    number = load.number;
  } else if (kind == jitdump_move && body.size() >= sizeof(JitdumpMove)) {
    const auto move = in.read<JitdumpMove>();
    const auto known = arrival_of_code_.find(move.number);
    if (known == arrival_of_code_.end()) return;
    arrival = {arrival.time, move.start, move.size, arrivals_[known->second].name};
    number = move.number;
  }
  if (arrival.start + arrival.size <= arrival.start || arrival.name.empty()) return;
  arrival_of_code_[number] = arrivals_.size();
  arrivals_.push_back(std::move(arrival));
}

bool Jitdump::is_known_until(uint64_t time) const {
  return has_times_ && !arrivals_.empty() && arrivals_.back().time > time;
}

std::optional<Function> Jitdump::function_at(uint64_t address, uint64_t first, uint64_t last) {
  while (map_.line_count() < arrivals_.size() && arrivals_[map_.line_count()].time <= last) {
    const Arrival& next = arrivals_[map_.line_count()];
    map_.add_function(next.start, next.size, next.name);
  }
  const auto later = std::ranges::upper_bound(arrivals_, first, {}, &Arrival::time);
  return map_.function_at(address, static_cast<size_t>(later - arrivals_.begin()));
}

}  // namespace tally

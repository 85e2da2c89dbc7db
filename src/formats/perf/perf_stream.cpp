#include "formats/perf/perf_stream.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

namespace tally {
namespace {

enum PerfStreamRecord : uint8_t {
  first_own_record = 64,
  tracing_data_record = 66,
  round_record = 68,
  trace_record = 71,
  packed_record = 81,
  padded_packed_record = 83,
};

bool starts_with_whole_record(const Reader& records) {
  return records.remaining() >= sizeof(perf_event_header) &&
         Reader(records).read<perf_event_header>().size <= records.remaining();
}

class PerfStream {
public:
  PerfStream(PerfHeader& header, std::string_view path,
             const std::function<void(const PerfRecord&)>& visit,
             const std::function<void()>& on_progress)
      : header_(header),
        unpacked_name_(fmt::format("{} (unpacked)", path)),
        visit_(visit),
        on_progress_(on_progress) {}

  void read() {
    Reader records = header_.records;
    while (starts_with_whole_record(records)) {
      // Space that was set aside and never written.
      if (header_.is_cut && Reader(records).read<perf_event_header>().size == 0) break;
      PerfRecord record = read_perf_record(records);
      count(record.header.size);
      const uint32_t type = record.header.type;
      if (type == tracing_data_record || type == trace_record) {
        const uint64_t following = record.body.number(type == trace_record ? 8 : 4);
        header_.is_cut |= following > records.remaining();
        records.skip(std::min(following, records.remaining()));
      } else if (type == packed_record || type == padded_packed_record) {
        const size_t size =
            type == packed_record ? record.body.remaining() : record.body.read<uint64_t>("size");
        unpack(record.body.part(size, "packed records"));
      } else {
        take(record, nullptr);
      }
    }
    header_.is_cut |= !records.at_end() || !partial_.empty();
    deliver_until(UINT64_MAX);
  }

private:
  struct Waiting {
    uint64_t time = 0;
    PerfRecord record;
    std::shared_ptr<std::string> owner;  // of an unpacked record's bytes
  };

  void count(size_t bytes) {
    constexpr size_t step = 8 << 20;
    since_progress_ += bytes;
    if (since_progress_ < step) return;
    since_progress_ = 0;
    on_progress_();
  }

  // One zstd stream runs through all packed records, and is cut anywhere.
  void unpack(Reader packed) {
    constexpr size_t piece_size = 1 << 18;
    const std::string_view bytes = Reader(packed).take(packed.remaining());
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    scratch_.resize(piece_size);
    for (bool is_full = true; is_full || in.pos < in.size;) {
      ZSTD_outBuffer out{scratch_.data(), scratch_.size(), 0};
      const size_t result = ZSTD_decompressStream(unpacker_.get(), &out, &in);
      if (ZSTD_isError(result) != 0) packed.fail(ZSTD_getErrorName(result));
      is_full = out.pos == out.size;
      const auto piece = std::make_shared<std::string>(partial_.append(scratch_, 0, out.pos));
      Reader records(unpacked_name_, *piece, unpacked_size_);
      while (starts_with_whole_record(records)) take(read_perf_record(records), piece);
      unpacked_size_ = records.offset();
      partial_ = records.take(records.remaining());
    }
  }

  void take(const PerfRecord& record, const std::shared_ptr<std::string>& owner) {
    // Each round empties every CPU's buffer once, so nothing to come is older than the round
    // before.
    if (record.header.type == round_record) {
      return deliver_until(std::exchange(newest_of_last_round_, newest_));
    }
    if (record.header.type >= first_own_record) return header_.add(record);
    const uint64_t time =
        time_of_record(record, header_.events[header_.event_of(record)].attributes);
    if (time == 0) return visit_(record);
    newest_ = std::max(newest_, time);
    waiting_.push_back({time, record, owner});
    held_ += size_in_memory(waiting_.back());
    // Some writers mark no rounds.
    constexpr size_t most_held = 256 << 20;
    if (held_ <= most_held) return;
    std::ranges::stable_sort(waiting_, {}, &Waiting::time);
    deliver_until(waiting_[waiting_.size() / 2].time);
  }

  static size_t size_in_memory(const Waiting& row) {
    return sizeof row + (row.owner ? row.record.header.size : 0);
  }

  void deliver_until(uint64_t time) {
    const auto first_due = std::stable_partition(
        waiting_.begin(), waiting_.end(), [&](const Waiting& row) { return row.time > time; });
    std::ranges::stable_sort(first_due, waiting_.end(), {}, &Waiting::time);
    for (const Waiting& row : std::span(first_due, waiting_.end())) {
      visit_(row.record);
      held_ -= size_in_memory(row);
      count(row.record.header.size);
    }
    waiting_.erase(first_due, waiting_.end());
  }

  PerfHeader& header_;
  std::string unpacked_name_;
  const std::function<void(const PerfRecord&)>& visit_;
  const std::function<void()>& on_progress_;
  size_t since_progress_ = 0;

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> unpacker_{ZSTD_createDStream(),
                                                                       ZSTD_freeDStream};
  std::string scratch_;
  std::string partial_;  // the start of an unpacked record
  size_t unpacked_size_ = 0;

  std::vector<Waiting> waiting_;
  size_t held_ = 0;
  uint64_t newest_ = 0;
  uint64_t newest_of_last_round_ = 0;
};

}  // namespace

void for_each_perf_record(PerfHeader& header, std::string_view path,
                          const std::function<void(const PerfRecord&)>& visit,
                          const std::function<void()>& on_progress) {
  PerfStream(header, path, visit, on_progress).read();
}

}  // namespace tally

#include "collect/sample/perf_records.h"

#include <bit>

#include "base/reader.h"
#include "processor/thread_state.h"

namespace tally {
namespace {

// Takes the words of the oldest record in turn.
class RecordWords {
public:
  explicit RecordWords(const RingBuffer& buffer) : buffer_(buffer) {}

  size_t offset() const { return offset_; }
  uint64_t next() { return buffer_.word(std::exchange(offset_, offset_ + sizeof(uint64_t))); }
  std::pair<pid_t, pid_t> next_ids() {
    const uint64_t both = next();
    return {static_cast<pid_t>(both), static_cast<pid_t>(both >> 32)};
  }

private:
  const RingBuffer& buffer_;
  size_t offset_ = sizeof(perf_event_header);
};

void read_call_chain(RecordWords& words, PerfSample& sample) {
  uint64_t context = 0;
  bool is_return = false;  // each context starts with the address that was interrupted
  for (uint64_t left = words.next(); left > 0; --left) {
    const uint64_t address = words.next();
    if (address >= PERF_CONTEXT_MAX) {
      context = address;
    } else if (context != PERF_CONTEXT_USER) {
      sample.kernel_frames.push_back(is_return ? address - 1 : address);
    } else if (is_return) {
      sample.linked_returns.push_back(address);
    }
    is_return = address < PERF_CONTEXT_MAX;
  }
}

std::optional<unwind::Registers> read_registers(RecordWords& words) {
  const uint64_t abi = words.next();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return std::nullopt;
  unwind::Registers registers;
  for (const uint8_t number : processor::sampled_registers()) {
    registers.set(number, words.next());
  }
  return registers;
}

Reader body_of(RingBuffer& buffer, const perf_event_header& header) {
  return {"perf event", buffer.bytes(sizeof header, header.size - sizeof header)};
}

std::string_view last_text(Reader& body) {
  const std::string_view rest = body.take(body.remaining(), "name");
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

uint64_t time_of_record(const RingBuffer& buffer, const perf_event_header& header) {
  constexpr size_t word = sizeof(uint64_t);
  return buffer.word(header.type == PERF_RECORD_SAMPLE ? 2 * word : header.size - word);
}

PerfSample read_sample(RingBuffer& buffer, const perf_event_header& header, uint64_t sample_type) {
  RecordWords words(buffer);
  PerfSample sample;
  std::tie(sample.task.process, sample.task.thread) = words.next_ids();
  sample.time = words.next();
  sample.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
  if ((sample_type & PERF_SAMPLE_PERIOD) != 0) sample.period = words.next();
  read_call_chain(words, sample);
  sample.registers = read_registers(words);
  if (const uint64_t room = words.next(); room > 0) {
    sample.stack = buffer.bytes(words.offset(), std::min(room, buffer.word(words.offset() + room)));
  }
  return sample;
}

TaskRecord read_task_record(const RingBuffer& buffer) {
  RecordWords words(buffer);
  TaskRecord record;
  std::tie(record.task.process, record.parent.process) = words.next_ids();
  std::tie(record.task.thread, record.parent.thread) = words.next_ids();
  return record;
}

NameRecord read_name_record(RingBuffer& buffer, const perf_event_header& header) {
  Reader body = body_of(buffer, header);
  return {body.read<Task>("thread"), std::string(last_text(body)),
          (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
}

MappingRecord read_mapping_record(RingBuffer& buffer, const perf_event_header& header) {
  Reader body = body_of(buffer, header);
  MappingRecord record{body.read<Task>("thread").process};
  MappedCode& code = record.code;
  code.start = body.read<uint64_t>("address");
  code.end = code.start + body.read<uint64_t>("length");
  code.offset = body.read<uint64_t>("offset");
  Reader identity = body.part(24, "file");
  if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
    const auto size = static_cast<uint8_t>(identity.read<uint32_t>("size"));
    code.build_id = to_hex(identity.take(size, "build id"));
  } else {
    identity.take(8, "device");
    code.inode = identity.read<uint64_t>("inode");
  }
  body.take(8, "protection");
  code.path = without_deleted_mark(last_text(body));
  return record;
}

uint64_t read_lost_count(const RingBuffer& buffer) { return buffer.word(2 * sizeof(uint64_t)); }

}  // namespace tally

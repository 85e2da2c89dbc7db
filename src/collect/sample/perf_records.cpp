#include "collect/sample/perf_records.h"

#include <bit>

#include "base/text.h"
#include "processor/thread_state.h"

namespace tally {
namespace {

constexpr size_t word_size = sizeof(uint64_t);
constexpr uint64_t format_lost = 1 << 4;       // PERF_FORMAT_LOST, since Linux 6.0
constexpr uint64_t branch_counters = 1 << 19;  // PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8

// The size of those of `fields` that `present` has, each being a word.
size_t size_of_words(uint64_t present, uint64_t fields) {
  return word_size * static_cast<size_t>(std::popcount(present & fields));
}

// A field of the sample_id that ends every record but a sample. `later` are those that follow it.
uint64_t word_from_end(const Reader& body, uint64_t present, uint64_t later) {
  const size_t distance = word_size + size_of_words(present, later);
  if (distance > body.remaining()) body.overrun("record");
  return body.after(body.remaining() - distance).read<uint64_t>();
}

uint64_t read_count(Reader& body, size_t size_of_each) {
  const auto count = body.read<uint64_t>("sample");
  if (count > body.remaining() / size_of_each) body.overrun("sample");
  return count;
}

std::vector<CounterReading> read_counters(Reader& body, uint64_t format) {
  const size_t times =
      size_of_words(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  std::vector<CounterReading> readings(is_group ? read_count(body, word_size) : 1);
  if (is_group) body.skip(times);
  for (CounterReading& reading : readings) {
    reading.value = body.read<uint64_t>("sample");
    if (!is_group) body.skip(times);
    if ((format & PERF_FORMAT_ID) != 0) reading.id = body.read<uint64_t>("sample");
    body.skip(size_of_words(format, format_lost));
  }
  return readings;
}

void read_call_chain(Reader& body, PerfSample& sample) {
  uint64_t context = 0;
  bool is_return = false;  // each context starts with the address that was interrupted
  for (uint64_t left = read_count(body, word_size); left > 0; --left) {
    const auto address = body.read<uint64_t>();
    if (address >= PERF_CONTEXT_MAX) {
      context = address;
    } else if (context != PERF_CONTEXT_USER) {
      sample.kernel_frames.push_back(is_return ? address - 1 : address);
    } else if (is_return) {
      sample.linked_returns.push_back(address);
    } else {
      sample.user_address = address;
    }
    is_return = address < PERF_CONTEXT_MAX;
  }
}

void skip_branches(Reader& body, uint64_t kind) {
  const uint64_t count = read_count(body, sizeof(perf_branch_entry));
  body.skip(size_of_words(kind, PERF_SAMPLE_BRANCH_HW_INDEX) +
            count * (sizeof(perf_branch_entry) + size_of_words(kind, branch_counters)));
}

// Nothing unless they are a 64-bit program's, and enough to start a walk.
std::optional<unwind::Registers> read_registers(Reader& body, uint64_t mask) {
  const auto abi = body.read<uint64_t>("sample");
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return std::nullopt;
  const Reader values = body.part(size_of_words(mask, mask), "registers");
  unwind::Registers registers;
  uint64_t wanted = processor::sampled_register_mask();
  for (const uint8_t number : processor::sampled_registers()) {
    const uint64_t bit = wanted & -wanted;
    wanted -= bit;
    if ((mask & bit) != 0) {
      registers.set(number, values.after(size_of_words(mask, bit - 1)).read<uint64_t>());
    } else if (number == unwind::stack_pointer || number == unwind::program_counter) {
      return std::nullopt;
    }
  }
  return registers;
}

std::string_view last_text(Reader& body) {
  const std::string_view rest = body.take(body.remaining(), "name");
  return up_to_nul(rest);
}

}  // namespace

uint64_t time_of_record(const PerfRecord& record, const perf_event_attr& event) {
  const uint64_t fields = event.sample_type;
  if ((fields & PERF_SAMPLE_TIME) == 0) return 0;
  if (record.header.type == PERF_RECORD_SAMPLE) {
    constexpr uint64_t earlier = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    return record.body.after(size_of_words(fields, earlier)).read<uint64_t>("sample");
  }
  constexpr uint64_t later =
      PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  return event.sample_id_all != 0 ? word_from_end(record.body, fields, later) : 0;
}

uint64_t event_id_of_record(const PerfRecord& record, const perf_event_attr& event) {
  const uint64_t fields = event.sample_type;
  const bool is_outermost = (fields & PERF_SAMPLE_IDENTIFIER) != 0;
  if (!is_outermost && (fields & PERF_SAMPLE_ID) == 0) return 0;
  if (record.header.type == PERF_RECORD_SAMPLE) {
    constexpr uint64_t earlier =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    return record.body.after(is_outermost ? 0 : size_of_words(fields, earlier))
        .read<uint64_t>("sample");
  }
  if (event.sample_id_all == 0) return 0;
  return word_from_end(record.body, fields,
                       is_outermost ? 0 : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

PerfSample read_sample(PerfRecord record, const perf_event_attr& event) {
  Reader& body = record.body;
  const auto has = [&](uint64_t field) { return (event.sample_type & field) != 0; };
  PerfSample sample;
  sample.in_kernel = (record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
  body.skip(size_of_words(event.sample_type, PERF_SAMPLE_IDENTIFIER));
  if (has(PERF_SAMPLE_IP)) sample.address = body.read<uint64_t>("sample");
  if (has(PERF_SAMPLE_TID)) sample.task = body.read<Task>("sample");
  if (has(PERF_SAMPLE_TIME)) sample.time = body.read<uint64_t>("sample");
  body.skip(size_of_words(event.sample_type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                                 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
  if (has(PERF_SAMPLE_PERIOD)) sample.period = body.read<uint64_t>("sample");
  if (has(PERF_SAMPLE_READ)) sample.readings = read_counters(body, event.read_format);
  if (has(PERF_SAMPLE_CALLCHAIN)) read_call_chain(body, sample);
  if (has(PERF_SAMPLE_RAW)) body.skip(body.read<uint32_t>("sample"));
  if (has(PERF_SAMPLE_BRANCH_STACK)) skip_branches(body, event.branch_sample_type);
  if (has(PERF_SAMPLE_REGS_USER)) sample.registers = read_registers(body, event.sample_regs_user);
  if (const uint64_t room = has(PERF_SAMPLE_STACK_USER) ? body.read<uint64_t>("sample") : 0) {
    sample.stack = body.take(room, "stack");
    sample.stack = sample.stack.substr(0, body.read<uint64_t>("stack"));
  }
  return sample;
}

TaskRecord read_task_record(PerfRecord record) {
  const auto ids = record.body.read<std::array<pid_t, 4>>("thread");
  return {{ids[0], ids[2]}, {ids[1], ids[3]}};
}

NameRecord read_name_record(PerfRecord record) {
  return {record.body.read<Task>("thread"), std::string(last_text(record.body)),
          (record.header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
}

MappingRecord read_mapping_record(PerfRecord record) {
  Reader& body = record.body;
  MappingRecord mapping{body.read<Task>("thread").process};
  MappedCode& code = mapping.code;
  code.start = body.read<uint64_t>("address");
  code.end = code.start + body.read<uint64_t>("length");
  code.offset = body.read<uint64_t>("offset");
  code.is_executable = (record.header.misc & PERF_RECORD_MISC_MMAP_DATA) == 0;
  if (record.header.type == PERF_RECORD_MMAP2) {
    Reader identity = body.part(24, "file");
    if ((record.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      const auto size = static_cast<uint8_t>(identity.read<uint32_t>("size"));
      code.build_id = to_hex(identity.take(size, "build id"));
    } else {
      identity.take(8, "device");
      code.inode = identity.read<uint64_t>("inode");
    }
    body.take(8, "protection");
  }
  code.path = without_deleted_mark(last_text(body));
  return mapping;
}

uint64_t read_lost_count(PerfRecord record) {
  if (record.header.type == PERF_RECORD_LOST) record.body.skip(word_size, "id");
  return record.body.read<uint64_t>("count");
}

}  // namespace tally

#include "formats/perf/perf_header.h"

#include <algorithm>

#include "base/text.h"

namespace tally {
namespace {

// As in perf's perf.data-file-format.txt.
struct PerfSection {
  uint64_t offset, size;
};
struct PerfFileHeader {
  uint64_t magic, size, size_of_event;
  PerfSection events, records, unused;
  std::array<uint64_t, 4> features;
};
constexpr size_t pipe_header_size = 16;

enum PerfFeature : uint8_t {
  build_ids_feature = 2,
  architecture_feature = 6,
  processor_feature = 8,
  command_feature = 11,
  event_names_feature = 12,
  folder_feature = 24,
};
enum PerfHeaderRecord : uint8_t {
  event_record = 64,
  build_id_record = 67,
  event_update_record = 78,
  feature_record = 80,
};

std::string read_sized_text(Reader& in) {
  return std::string(up_to_nul(in.take(in.read<uint32_t>("text"), "text")));
}

bool lies_in(const PerfSection& section, std::string_view bytes) {
  return section.offset <= bytes.size() && section.size <= bytes.size() - section.offset;
}

}  // namespace

PerfRecord read_perf_record(Reader& records) {
  const auto header = records.read<perf_event_header>("record");
  if (header.size < sizeof header) records.fail("a record is smaller than its header");
  return {header, records.part(header.size - sizeof header, "record")};
}

PerfHeader::PerfHeader(std::string_view path, std::string_view bytes) : records(path, bytes) {
  const Reader whole = records;
  if (!bytes.starts_with("PERFILE2")) fail("{}: perf wrote it on a big-endian machine", path);
  if (whole.after(sizeof(uint64_t)).read<uint64_t>("header") == pipe_header_size) {
    records.skip(pipe_header_size);
    return;
  }
  const auto header = Reader(whole).read<PerfFileHeader>("header");
  const auto contents = [&](const PerfSection& section, std::string_view what) {
    return whole.after(std::min(section.offset, bytes.size())).part(section.size, what);
  };
  if (header.size_of_event < PERF_ATTR_SIZE_VER0 + sizeof(PerfSection)) {
    whole.fail("the events' size is too small");
  }
  for (Reader list = contents(header.events, "list of events"); !list.at_end();) {
    const std::string_view attributes =
        list.take(header.size_of_event - sizeof(PerfSection), "event");
    add_event(attributes, contents(list.read<PerfSection>("event"), "list of ids"));
  }

  // perf fills in the size when it ends.
  is_cut = header.records.size == 0 || !lies_in(header.records, bytes);
  records = whole.after(header.records.offset);
  if (is_cut) return;
  Reader table = records.after(header.records.size);
  records = records.part(header.records.size);
  for (size_t feature = 0; feature < header.features.size() * 64; ++feature) {
    if ((header.features.at(feature / 64) >> feature % 64 & 1) == 0) continue;
    is_cut = table.remaining() < sizeof(PerfSection);
    const PerfSection section = is_cut ? PerfSection{} : table.read<PerfSection>();
    is_cut |= !lies_in(section, bytes);
    if (is_cut) return;
    add_feature(feature, contents(section, "section"));
  }
}

void PerfHeader::add_event(std::string_view attributes, Reader ids) {
  constexpr size_t most_ids = 1 << 22;
  constexpr size_t most_events = 1024;
  if (events.size() == most_events) ids.fail(fmt::format("more than {} events", most_events));
  while (ids.remaining() >= sizeof(uint64_t)) {
    if (events_by_id_.size() == most_ids) ids.fail("too many event ids");
    events_by_id_[ids.read<uint64_t>()] = events.size();
  }
  attributes.copy(reinterpret_cast<char*>(&events.emplace_back().attributes),
                  sizeof(perf_event_attr));
}

void PerfHeader::add(PerfRecord record) {
  constexpr uint64_t new_name = 2;
  Reader& body = record.body;
  if (record.header.type == event_record) {
    const auto size = body.after(offsetof(perf_event_attr, size)).read<uint32_t>("event");
    const std::string_view attributes = body.take(size, "event");
    add_event(attributes, body);
  } else if (record.header.type == build_id_record) {
    add_build_id(record);
  } else if (record.header.type == feature_record) {
    const auto feature = body.read<uint64_t>("feature");
    add_feature(feature, body);
  } else if (record.header.type == event_update_record && body.read<uint64_t>() == new_name) {
    if (const std::optional<size_t> event = event_with_id(body.read<uint64_t>())) {
      events[*event].name = up_to_nul(body.take(body.remaining()));
    }
  }
}

void PerfHeader::add_feature(uint64_t feature, Reader contents) {
  switch (feature) {
    case build_ids_feature:
      while (!contents.at_end()) add_build_id(read_perf_record(contents));
      return;
    case architecture_feature:
      architecture = read_sized_text(contents);
      return;
    case processor_feature:
      if (!contents.at_end()) processor = read_sized_text(contents);
      return;
    case command_feature:
      command.clear();
      for (auto left = contents.read<uint32_t>("command"); left > 0; --left) {
        command.push_back(read_sized_text(contents));
      }
      return;
    case event_names_feature:
      return add_event_names(contents);
    case folder_feature:
      contents.fail(
          "'perf record --threads' spreads its samples over several files; give tally "
          "the text that 'perf script' makes of them");
    default:
      return;
  }
}

void PerfHeader::add_build_id(PerfRecord record) {
  constexpr uint16_t has_size = 1 << 15;
  constexpr size_t room = 20;
  record.body.skip(sizeof(pid_t), "build id");
  std::string_view id = record.body.take(room, "build id");
  const auto size = static_cast<uint8_t>(record.body.read<uint32_t>("build id"));
  if ((record.header.misc & has_size) != 0) {
    id = id.substr(0, size);
  } else {
    while (id.ends_with(std::string_view("\0\0\0\0", 4))) id.remove_suffix(4);
  }
  build_ids[std::string(up_to_nul(record.body.take(record.body.remaining())))] = to_hex(id);
}

void PerfHeader::add_event_names(Reader contents) {
  const auto count = contents.read<uint32_t>("event names");
  const auto attributes_size = contents.read<uint32_t>("event names");
  for (size_t event = 0; event < std::min<size_t>(count, events.size()); ++event) {
    contents.skip(attributes_size, "event");
    const auto ids = contents.read<uint32_t>("event");
    events[event].name = read_sized_text(contents);
    contents.skip(ids * sizeof(uint64_t), "event");
  }
}

std::optional<size_t> PerfHeader::event_with_id(uint64_t id) const {
  const auto found = events_by_id_.find(id);
  return found != events_by_id_.end() ? std::optional(found->second) : std::nullopt;
}

// perf sees to it that every event has its id in the same place.
size_t PerfHeader::event_of(const PerfRecord& record) const {
  if (events.empty()) record.body.fail("a record comes before any event");
  if (events.size() == 1) return 0;
  const std::optional<size_t> event =
      event_with_id(event_id_of_record(record, events[0].attributes));
  if (!event && record.header.type == PERF_RECORD_SAMPLE) {
    record.body.fail("a sample is of none of the file's events");
  }
  return event.value_or(0);
}

}  // namespace tally

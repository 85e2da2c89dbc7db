#include <algorithm>
#include <deque>
#include <protozero/pbf_reader.hpp>
#include <unordered_map>

#include "analysis/selection.h"
#include "base/error.h"
#include "formats/escapes.h"
#include "formats/stacks/mapped_addresses.h"
#include "formats/stacks/pprof_schema.h"
#include "formats/stacks/proto_message.h"
#include "formats/stacks/stack_formats.h"

namespace tally {
namespace {

using namespace pprof;

struct KnownUnit {
  std::string_view theirs;
  std::string_view ours;
  uint64_t factor = 1;
};

KnownUnit unit_named(std::string_view name) {
  constexpr KnownUnit units[] = {
      {"nanoseconds", "nanoseconds"},
      {"microseconds", "nanoseconds", 1'000},
      {"milliseconds", "nanoseconds", 1'000'000},
      {"seconds", "nanoseconds", 1'000'000'000},
      {"bytes", "bytes"},
      {"kilobytes", "bytes", 1 << 10},
      {"megabytes", "bytes", 1 << 20},
  };
  const auto* known = std::ranges::find(units, name, &KnownUnit::theirs);
  return known != std::end(units) ? *known : KnownUnit{name, "count"};
}

class PprofReader {
public:
  PprofReader(const std::string& path, std::string_view bytes)
      : path_(path),
        message_(path, bytes),
        strings_(message_.texts(ProfileField::string_table)),
        importer_(path, "pprof") {}

  Profile read(const LoadOptions& options) {
    read_events();
    read_run();
    if (is_from_tally_) unescape_strings();
    message_.for_each(ProfileField::function, [&](const auto& one) { read_function(one); });
    MappedAddresses code(importer_, read_mappings(), path_, options);
    message_.for_each(ProfileField::location, [&](const auto& one) { read_location(one, code); });
    message_.for_each(ProfileField::sample, [&](const auto& one) { read_sample(one); });
    Profile profile = importer_.finish();
    // To pprof an inlined frame is a function like any other, and its files should read the same
    // here.
    const auto is_named = [](const Location& location) { return !!location.function; };
    if (!is_from_tally_ && std::ranges::all_of(profile.locations, is_named)) split_inlines(profile);
    return profile;
  }

private:
  struct Column {
    size_t index = 0;  // among a sample's values
    uint64_t factor = 1;
  };

  std::string_view text(uint64_t index) const {
    if (index >= strings_.size()) fail("{}: there is no string {}", path_, index);
    return strings_[index];
  }

  template <typename Row>
  const Row& row_in(const std::unordered_map<uint64_t, Row>& table, uint64_t id,
                    std::string_view kind) const {
    const auto found = table.find(id);
    if (found == table.end()) fail("{}: there is no {} {}", path_, kind, id);
    return found->second;
  }

  // pprof's main event is the one named as the default, or else the last. Ours is the first.
  void read_events() {
    constexpr size_t most_events = 256;
    Profile& profile = importer_.profile();
    const std::string_view preferred = text(message_.number(ProfileField::default_sample_type));
    std::optional<size_t> main;
    message_.for_each(ProfileField::sample_type, [&](const ProtoMessage& type) {
      if (columns_.size() == most_events) fail("{}: more than {} events", path_, most_events);
      const std::string_view theirs = text(type.number(ValueTypeField::type));
      const KnownUnit unit = unit_named(text(type.number(ValueTypeField::unit)));
      std::string name = imported_event_name(theirs);
      if (name == "samples" && unit.ours != "count") name = "sampled_" + std::string(unit.ours);
      while (profile.find_event(name)) name += "_2";
      if (theirs == preferred) main = columns_.size();
      profile.events.push_back({name, std::string(unit.ours), Accuracy::sampled});
      columns_.push_back({columns_.size(), unit.factor});
    });
    if (columns_.empty()) fail("{}: the profile has no sample types", path_);
    const auto first = static_cast<ptrdiff_t>(main.value_or(columns_.size() - 1));
    std::rotate(columns_.begin(), columns_.begin() + first, columns_.begin() + first + 1);
    auto& events = profile.events;
    std::rotate(events.begin(), events.begin() + first, events.begin() + first + 1);
  }

  void read_run() {
    Run& run = *importer_.profile().runs.begin();
    run.start_time = message_.number(ProfileField::time_nanos);
    run.wall_time = message_.number(ProfileField::duration_nanos);
    for (const uint64_t comment : message_.numbers(ProfileField::comment)) {
      if (!apply_accuracy(text(comment))) run.notes.emplace_back(text(comment));
    }
  }

  bool apply_accuracy(std::string_view comment) {
    const size_t space = comment.find(' ');
    const auto index = importer_.profile().find_event(comment.substr(0, space));
    if (!index) return false;
    Event& event = importer_.profile().events[*index];
    for (const Accuracy kind :
         {Accuracy::exact, Accuracy::sampled, Accuracy::simulated, Accuracy::estimated}) {
      for (const bool inclusive_is_estimated : {false, true}) {
        const Event described{event.name, event.unit, kind, inclusive_is_estimated};
        if (comment != accuracy_comment(described)) continue;
        event = described;
        is_from_tally_ = true;
        return true;
      }
    }
    return false;
  }

  void unescape_strings() {
    for (std::string_view& text : strings_) {
      if (text.find('\\') != text.npos) text = unescaped_.emplace_back(unescaped(text));
    }
  }

  void read_function(const ProtoMessage& function) {
    const std::string_view name = text(function.number(FunctionField::name));
    const std::string_view symbol = text(function.number(FunctionField::system_name));
    functions_[function.number(FunctionField::id)] = {
        .name = name.empty() ? symbol : name,
        .symbol = symbol,
        .file = text(function.number(FunctionField::filename)),
        .first_line = static_cast<uint32_t>(function.number(FunctionField::start_line))};
  }

  std::vector<MappedCode> read_mappings() {
    std::vector<MappedCode> mappings;
    message_.for_each(ProfileField::mapping, [&](const ProtoMessage& mapping) {
      mappings_[mapping.number(MappingField::id)] = mappings.size();
      mappings.push_back({.start = mapping.number(MappingField::memory_start),
                          .end = mapping.number(MappingField::memory_limit),
                          .offset = mapping.number(MappingField::file_offset),
                          .path = std::string(text(mapping.number(MappingField::filename))),
                          .build_id = std::string(text(mapping.number(MappingField::build_id)))});
    });
    return mappings;
  }

  void read_location(const ProtoMessage& location, MappedAddresses& code) {
    std::vector<StackImporter::Line> lines;
    location.for_each(LocationField::line, [&](const ProtoMessage& line) {
      const uint64_t function = line.number(LineField::function_id);
      if (function == 0 || row_in(functions_, function, "function").name.empty()) return;
      lines.push_back(row_in(functions_, function, "function"));
      lines.back().line = static_cast<uint32_t>(line.number(LineField::line));
    });
    std::ranges::reverse(lines);
    const auto known = mappings_.find(location.number(LocationField::mapping_id));
    const auto mapping = known != mappings_.end() ? std::optional(known->second) : std::nullopt;
    const uint64_t address = location.number(LocationField::address);
    locations_[location.number(LocationField::id)] =
        lines.empty() ? code.location(mapping, address)
                      : code.named_location(mapping, address, lines);
  }

  void read_sample(const ProtoMessage& sample) {
    std::vector<LocationId> frames;
    for (const uint64_t id : sample.numbers(SampleField::location_id)) {
      frames.push_back(row_in(locations_, id, "location"));
    }
    const std::vector<uint64_t> theirs = sample.numbers(SampleField::value);
    if (theirs.size() != columns_.size()) {
      fail("{}: a sample has {} values, not {}", path_, theirs.size(), columns_.size());
    }
    std::vector<uint64_t> values;
    for (const auto [index, factor] : columns_) {
      if (theirs[index] > INT64_MAX / factor) {
        fail("{}: a value is negative or too large; compare profiles with 'tally diff'", path_);
      }
      values.push_back(theirs[index] * factor);
    }
    importer_.add(frames, values, thread_of(sample));
  }

  ThreadId thread_of(const ProtoMessage& sample) {
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string_view name;
    sample.for_each(SampleField::label, [&](const ProtoMessage& label) {
      const std::string_view key = text(label.number(LabelField::key));
      if (key == "pid") pid = static_cast<uint32_t>(label.number(LabelField::number));
      if (key == "tid") tid = static_cast<uint32_t>(label.number(LabelField::number));
      if (key == "thread") name = text(label.number(LabelField::text));
    });
    return pid != 0 || tid != 0 ? importer_.thread(pid, tid, name) : ThreadId{};
  }

  const std::string& path_;
  ProtoMessage message_;
  std::vector<std::string_view> strings_;
  std::deque<std::string> unescaped_;
  StackImporter importer_;
  std::vector<Column> columns_;
  bool is_from_tally_ = false;
  std::unordered_map<uint64_t, StackImporter::Line> functions_;
  std::unordered_map<uint64_t, size_t> mappings_;
  std::unordered_map<uint64_t, LocationId> locations_;
};

}  // namespace

// There is no magic number. It must start as a Profile message that reaches a sample type.
bool is_pprof(std::string_view bytes) {
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(); reader.skip()) {
      if (reader.tag() > ProfileField::doc_url) return false;
      if (reader.tag() != ProfileField::sample_type) continue;
      if (reader.wire_type() != protozero::pbf_wire_type::length_delimited) return false;
      protozero::pbf_reader type = reader.get_message();
      return type.length() <= 22 && type.next() && type.tag() <= ValueTypeField::unit &&
             type.wire_type() == protozero::pbf_wire_type::varint;
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return false;
}

Profile read_pprof(const std::string& path, std::string_view bytes, const LoadOptions& options) {
  return PprofReader(path, bytes).read(options);
}

}  // namespace tally

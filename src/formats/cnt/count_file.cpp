#include "formats/cnt/count_file.h"

#include <algorithm>
#include <cstring>

#include "base/reader.h"
#include "base/text.h"
#include "formats/cnt/unit_table.h"
#include "profile/profile_builder.h"
#include "profile/sum_limit.h"
#include "recording/cnt_layout.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

uint64_t count_file_checksum(std::string_view bytes) {
  bytes.remove_prefix(cnt::checksummed_from);
  return cnt::checksum(bytes.data(), bytes.size());
}

[[noreturn]] void fail_as_corrupt(std::string_view name, std::string_view why) {
  fail("{}: corrupt .cnt file: {}; run the program again, or give lprof another file with -c", name,
       why);
}

cnt::FileHeader checked_count_header(std::string_view name, std::string_view bytes) {
  if (bytes.empty()) fail_as_corrupt(name, "it is empty");
  if (!is_count_file(bytes)) fail_as_corrupt(name, "it does not start like one");
  if (bytes.size() < sizeof(cnt::FileHeader)) fail_as_corrupt(name, "it is truncated");
  const auto header = Reader(name, bytes).read<cnt::FileHeader>("header");
  if (header.version != cnt::version) {
    fail("{}: .cnt version {} is unknown; the file is corrupt or needs a newer tally", name,
         header.version);
  }
  const uint64_t size = sizeof header + header.path_size + header.tables_size + 8 * header.counters;
  if (header.tables_size > bytes.size() || header.counters > bytes.size() || size > bytes.size()) {
    fail_as_corrupt(name, "it is truncated");
  }
  if (size < bytes.size()) fail_as_corrupt(name, "it has bytes after its end");
  if (header.checksum != count_file_checksum(bytes)) fail_as_corrupt(name, "its checksum is wrong");
  return header;
}

class CountImporter {
public:
  CountImporter(std::string_view name, Profile& profile, std::string_view program,
                std::string_view build)
      : name_(name),
        profile_(profile),
        builder_(profile),
        module_(builder_.module(program, build)) {}

  void add_unit(const UnitTable& table, std::span<const uint64_t> counters) {
    std::vector<FileId> files;
    for (const SourceFile& source : table.files) {
      files.push_back(builder_.file(source.path));
      profile_.files[files.back()].hash = source.hash;
    }
    for (const CountedFunction& counted : table.functions) {
      const FunctionId function = builder_.function(
          {short_name(counted.symbol), counted.symbol, module_, files[counted.file], counted.line});
      for (const CountedLine& line : counted.lines) {
        const uint64_t count = counters[line.counter];
        add_within_limit(lines_run_, count, name_, "the line counts");
        builder_.add(LineCount{function, files[line.file], line.line, count});
        if (count == 0) continue;
        builder_.add(SelfCost{location_of(function, files[line.file], line.line)}, {&count, 1});
      }
      const uint64_t calls = counters[counted.entry_counter];
      add_within_limit(calls_, calls, name_, "the calls");
      const uint64_t unknown_cost = 0;
      if (calls == 0) continue;
      const LocationId entry = location_of(function, files[counted.file], counted.line);
      builder_.add(Arc{.callee = entry, .calls = calls}, {&unknown_cost, 1});
    }
  }

private:
  LocationId location_of(FunctionId function, FileId file, uint32_t line) {
    return builder_.location({module_, 0, function, builder_.position({function, file, line})});
  }

  std::string_view name_;
  uint64_t lines_run_ = 0;
  uint64_t calls_ = 0;
  Profile& profile_;
  ProfileBuilder builder_;
  ModuleId module_;
};

}  // namespace

bool is_count_file(std::string_view bytes) {
  return bytes.starts_with(std::string_view(cnt::magic, sizeof cnt::magic));
}

CountFile decode_count_file(std::string_view name, std::string_view bytes) {
  const cnt::FileHeader header = checked_count_header(name, bytes);
  Reader reader(name, bytes.substr(sizeof header), sizeof header);
  const std::string_view path = reader.take(header.path_size, "path");
  CountFile file{std::string(up_to_nul(path)), header.program_time,
                 std::string(reader.take(header.tables_size, "line tables"))};
  while (!reader.at_end()) file.counters.push_back(reader.read<uint64_t>("counter"));
  return file;
}

std::string encode_count_file(const CountFile& file) {
  cnt::FileHeader header{.version = cnt::version,
                         .path_size = static_cast<uint32_t>(cnt::padded(file.program.size())),
                         .tables_size = file.tables.size(),
                         .counters = file.counters.size(),
                         .program_time = file.program_time};
  std::ranges::copy(cnt::magic, header.magic);
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes += file.program;
  bytes.resize(sizeof header + header.path_size);
  bytes += file.tables;
  bytes.append(reinterpret_cast<const char*>(file.counters.data()), 8 * file.counters.size());
  header.checksum = count_file_checksum(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

Profile profile_of_counts(std::string_view name, const CountFile& file) {
  Profile profile;
  profile.events = {{"line_executions"}};
  profile.has_call_counts = true;
  profile.runs.add({.collector = "cnt", .command = {file.program}});
  // The layout serves as a build id, so that merging tells builds apart.
  CountImporter importer(name, profile, file.program,
                         fmt::format("{:016x}", layout_of_tables(name, file.tables)));
  std::span<const uint64_t> counters = file.counters;
  for (Reader reader(name, file.tables); !reader.at_end();) {
    const UnitTable table = decode_unit_table(reader);
    if (table.counters > counters.size()) fail_as_corrupt(name, "it has too few counters");
    importer.add_unit(table, counters);
    counters = counters.subspan(table.counters);
  }
  return profile;
}

Profile read_count_file(std::string_view name, std::string_view bytes) {
  return profile_of_counts(name, decode_count_file(name, bytes));
}

}  // namespace tally

#include "formats/gmon/gmon_file.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/reader.h"
#include "recording/gmon_layout.h"

namespace tally {
namespace {

template <typename Address>
void read_gmon_histogram(Reader& reader, GmonData& data) {
  const auto header = reader.read<gmon::Histogram<Address>>("histogram");
  const uint32_t rate = header.samples_per_unit;
  if (header.low >= header.high || header.bins == 0) reader.fail("the histogram has no range");
  if (header.unit_letter != 's') reader.fail("the histogram does not measure seconds");
  if (rate == 0 || (data.samples_per_second != 0 && data.samples_per_second != rate)) {
    reader.fail("the histogram has a wrong sampling rate");
  }
  data.samples_per_second = rate;
  Reader bins = reader.part(size_t{header.bins} * sizeof(uint16_t), "histogram");
  auto& samples = data.histograms[{header.low, header.high, header.bins}];
  for (uint32_t bin = 0; !bins.at_end(); ++bin) {
    if (const auto count = bins.read<uint16_t>("bin")) samples[bin] += count;
  }
}

template <typename Address>
GmonData read_gmon_records(Reader reader) {
  GmonData data;
  while (!reader.at_end()) {
    const auto tag = reader.read<gmon::Tag>("record");
    if (tag == gmon::Tag::histogram) {
      read_gmon_histogram<Address>(reader, data);
    } else if (tag == gmon::Tag::arc) {
      const auto arc = reader.read<gmon::Arc<Address>>("arc");
      data.arcs[{uint64_t{arc.from}, uint64_t{arc.to}}] += arc.calls;
    } else if (tag == gmon::Tag::basic_blocks) {  // no compiler of today writes any
      reader.take(reader.read<uint32_t>("block counts") * 2 * sizeof(Address), "block counts");
    } else {
      reader.fail("unknown kind of record");
    }
  }
  return data;
}

// The file does not say. But where the first histogram has its unit shows it.
bool has_narrow_addresses(std::string_view records) {
  constexpr size_t unit_at = 1 + offsetof(gmon::Histogram<uint32_t>, unit);
  return records.size() > unit_at && records.substr(unit_at).starts_with("seconds");
}

template <typename Record>
void put_gmon_record(std::string& bytes, gmon::Tag tag, const Record& record) {
  bytes += static_cast<char>(tag);
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

// Readers add up records, so counts too large for their field take several.
void put_gmon_histogram(std::string& bytes, const GmonData::Range& range,
                        std::map<uint32_t, uint64_t> left, uint32_t rate) {
  do {
    put_gmon_record(
        bytes, gmon::Tag::histogram,
        gmon::Histogram<uint64_t>{range.low, range.high, range.bins, rate, "seconds", 's'});
    std::vector<uint16_t> bins(range.bins);
    for (auto& [bin, samples] : left) {
      bins[bin] = static_cast<uint16_t>(std::min<uint64_t>(samples, UINT16_MAX));
      samples -= bins[bin];
    }
    bytes.append(reinterpret_cast<const char*>(bins.data()), bins.size() * sizeof(uint16_t));
    std::erase_if(left, [](const auto& bin) { return bin.second == 0; });
  } while (!left.empty());
}

}  // namespace

bool is_gmon_file(std::string_view bytes) {
  // A text file may start with "gmon" too, but has no NUL in the version that follows.
  return bytes.starts_with(std::string_view(gmon::magic, sizeof gmon::magic)) &&
         bytes.substr(0, 8).find('\0') != std::string_view::npos;
}

GmonData decode_gmon(std::string_view name, std::string_view bytes) {
  if (bytes.empty()) fail("{}: the file is empty", name);
  if (!is_gmon_file(bytes)) fail("{}: not a gmon.out file", name);
  Reader reader(name, bytes);
  const uint32_t version = reader.read<gmon::Header>("header").version;
  if (version == __builtin_bswap32(gmon::version))
    fail("{}: it is from a big-endian machine", name);
  if (version != gmon::version) fail("{}: gmon.out version {} is unknown", name, version);
  return has_narrow_addresses(bytes.substr(reader.offset())) ? read_gmon_records<uint32_t>(reader)
                                                             : read_gmon_records<uint64_t>(reader);
}

std::string encode_gmon(const GmonData& data) {
  const gmon::Header header{{'g', 'm', 'o', 'n'}, gmon::version, 0, 0};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const auto& [range, samples] : data.histograms) {
    put_gmon_histogram(bytes, range, samples, data.samples_per_second);
  }
  for (auto [ends, left] : data.arcs) {
    do {
      const auto calls = static_cast<uint32_t>(std::min<uint64_t>(left, UINT32_MAX));
      put_gmon_record(bytes, gmon::Tag::arc, gmon::Arc<uint64_t>{ends.first, ends.second, calls});
      left -= calls;
    } while (left > 0);
  }
  return bytes;
}

void add_gmon(GmonData& sum, std::string_view name, const GmonData& more) {
  if (sum.samples_per_second == 0) sum.samples_per_second = more.samples_per_second;
  for (const auto& [range, samples] : more.histograms) {
    const bool clashes = std::ranges::any_of(sum.histograms, [&range = range](const auto& other) {
      return other.first != range && other.first.low < range.high && range.low < other.first.high;
    });
    if (clashes || more.samples_per_second != sum.samples_per_second) {
      fail("{}: its histogram differs from the others': it is of another program or build", name);
    }
    auto& bins = sum.histograms[range];
    for (const auto& [bin, count] : samples) bins[bin] += count;
  }
  for (const auto& [ends, calls] : more.arcs) sum.arcs[ends] += calls;
}

}  // namespace tally

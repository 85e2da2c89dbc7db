// The fuzz target for every reader. As in tally, an input's content chooses its reader. A few extra
// shapes reach what checksums and second files would otherwise hide from the fuzzer.

#include <cstdlib>

#include "base/error.h"
#include "formats/cnt/count_file.h"
#include "formats/formats.h"
#include "formats/gcov/gcov.h"
#include "formats/gzip.h"
#include "profile/file/container.h"
#include "profile/tally_file.h"
#include "profile/validate.h"
#include "recording/cnt_layout.h"
#include "symbols/demangle.h"
#include "symbols/entry_points.h"
#include "symbols/module_symbolizer.h"
#include "unwind/frame_rule.h"

namespace tally {
namespace {

// Then one section of a .tally file, uncompressed.
constexpr std::string_view section_mark = "tally section\n";
// Between a .gcno file and its .gcda file.
constexpr std::string_view pair_mark = "\ngcov data\n";

void unwind_at(const ElfFile& binary, const Profile& profile) {
  const ElfSection* section = binary.find_section(".eh_frame");
  if (section == nullptr) return;
  const std::string_view bytes = binary.contents(*section);
  unwind::FrameTable table(
      {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), section->header.sh_addr});
  std::vector<unwind::IndexEntry> index(table.index_capacity());
  table.build_index(index);
  for (const Location& location : profile.locations) unwind::rule_for(table, location.address);
}

Profile read_binary(std::string_view bytes) {
  constexpr size_t most_locations = 256;
  const ElfFile binary("input", bytes);
  Profile profile;
  profile.events.push_back({"instructions"});
  const ModuleId module = profile.modules.add({"input"});
  std::vector<LocationId> locations;
  for (const uint64_t entry : function_entries(binary)) {
    for (uint64_t step = 0; step < 48 && locations.size() < most_locations; step += 6) {
      locations.push_back(profile.locations.add({module, entry + step}));
      profile.self_costs.add({locations.back()}, 1);
    }
  }
  ProfileBuilder builder(profile);
  symbolize_module(builder, {module, &binary, locations, true, [](const std::string&) {}});
  unwind_at(binary, profile);
  return profile;
}

Profile read_any(std::string_view bytes) {
  if (bytes.starts_with(ELFMAG)) return read_binary(bytes);
  if (bytes.starts_with(section_mark)) {
    file::SectionWriter file;
    file.add(std::string(bytes.substr(section_mark.size())));
    return decode_profile("input", file.finish());
  }
  if (const size_t at = bytes.find(pair_mark); is_gcov_notes(bytes) && at != std::string::npos) {
    return gcov_profile({"notes", bytes.substr(0, at)},
                        {"data", bytes.substr(at + pair_mark.size())});
  }
  std::string mended;
  if (is_count_file(bytes) && bytes.size() >= sizeof(cnt::FileHeader)) {
    const std::string_view summed = bytes.substr(cnt::checksummed_from);
    const uint64_t checksum = cnt::checksum(summed.data(), summed.size());
    bytes = mended = bytes;
    std::memcpy(&mended[offsetof(cnt::FileHeader, checksum)], &checksum, sizeof checksum);
  }
  for (const ProfileReader& reader : profile_readers()) {
    if (reader.recognises(bytes)) return reader.read("input", bytes, {.binary = "program"});
  }
  short_name(bytes);
  demangle(bytes);
  fail("not a profile");
}

// What a reader accepts must be a sound profile, which can be stored and exported. Writing is slow,
// so `choice` picks one writer.
void check(const Profile& profile, size_t choice) {
  validate("input", profile);
  for (const Location& location : profile.locations) {
    if (!location.function) return;  // the writers need names
  }
  if (profile.events.empty()) return;
  const ProfileWriter& writer = profile_writers()[choice % profile_writers().size()];
  std::string written;
  try {
    written = writer.write(profile, {});
  } catch (const Error&) {
    if (writer.name != "tally") return;  // it lacks what this format needs
    throw;
  }
  if (writer.name == "tally" && decode_profile("copy", written).totals() != profile.totals())
    std::abort();
}

}  // namespace
}  // namespace tally

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  tally::Profile profile;
  try {
    profile = tally::is_gzip(bytes) ? tally::read_any(tally::gunzip("input", bytes))
                                    : tally::read_any(bytes);
  } catch (const tally::Error&) {
    return 0;
  }
  tally::check(profile, size);
  return 0;
}

// The targets for files that hold profiles.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "formats/cnt/count_file.h"
#include "formats/formats.h"
#include "formats/gcov/gcov.h"
#include "formats/gmon/gmon.h"
#include "profile/file/container.h"
#include "profile/tally_file.h"
#include "recording/cnt_layout.h"
#include "targets.h"

namespace tally::fuzz {
namespace {

// Writing is slow, so `choice` picks one writer, or most often none.
void try_writer(const Profile& profile, size_t choice) {
  const size_t index = choice % (4 * profile_writers().size());
  const bool has_names = std::ranges::all_of(
      profile.locations, [](const Location& location) { return !!location.function; });
  if (index >= profile_writers().size() || !has_names || profile.events.empty()) return;
  profile_writers()[index].write(profile, {}, [](std::string_view) {});
}

}  // namespace

// A whole file, or the contents of its sections, which checksums would hide from the fuzzer.
void tally_file(std::string_view input) {
  std::string packed(input);
  if (!is_tally_file(input)) {
    file::SectionWriter file;
    file.add(std::move(packed));
    packed = file.finish();
  }
  const Profile profile = decode_profile("input", packed);
  if (input.size() % 16 == 0) {
    [&]() noexcept {
      if (decode_profile("copy", encode_profile(profile)).totals() != profile.totals())
        std::abort();
    }();
  }
  try_writer(profile, input.size());
}

// A whole file, or the tables and the counters of one.
void count_file(std::string_view input) {
  if (is_count_file(input)) {
    std::string mended(input);
    if (input.size() >= sizeof(cnt::FileHeader)) {
      const std::string_view summed = input.substr(cnt::checksummed_from);
      const uint64_t checksum = cnt::checksum(summed.data(), summed.size());
      std::memcpy(&mended[offsetof(cnt::FileHeader, checksum)], &checksum, sizeof checksum);
    }
    return check_valid(read_count_file("input", mended));
  }
  const auto [tables, counters] = split_pair(input);
  check_valid(profile_of_counts(
      "input", {.tables = std::string(tables), .counters = {counters.begin(), counters.end()}}));
}

void gcov_files(std::string_view input) {
  const auto [notes, data] = split_pair(input);
  if (!is_gcov_notes(notes) || (!data.empty() && !is_gcov_data(data))) return;
  check_valid(gcov_profile({"notes", notes}, {"data", data}));
}

// Opening the program, which seeds.py builds, is slow, so most inputs go without.
void gmon_file(std::string_view input) {
  check_valid(read_gmon("input", input, {.binary = input.size() % 8 == 0 ? "program" : ""}));
}

void read_as(std::string_view format, std::string_view input) {
  const auto reader = std::ranges::find(profile_readers(), format, &ProfileReader::name);
  if (reader == profile_readers().end()) std::abort();
  const bool is_alike = reader->resembles != nullptr && reader->resembles(input);
  if (reader->recognises(input) || is_alike) check_valid(reader->read("input", input, {}));
}

}  // namespace tally::fuzz

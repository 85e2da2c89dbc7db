// Symbolizes any addresses of a binary, whether or not they ever ran.
//
//   symbolize BINARY [BUILD_ID] < ADDRESSES   a line of tab-separated frames for each address
//   symbolize --entries BINARY [GLOB...]      the function entries, or those that match

#include "symbols/symbolize.h"

#include <fmt/format.h>

#include <ctime>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/entry_points.h"

namespace tally {
namespace {

std::string frames_of(const Profile& profile, const Location& location) {
  const Function& outer = profile.functions[location.function];
  std::string text = fmt::format("{:x}\t{:x}\t{}", location.address, outer.address, outer.name);
  for (PositionId id = location.position; id; id = profile.positions[id].inlined_at) {
    const Position& position = profile.positions[id];
    const Function& function = profile.functions[position.function];
    text += fmt::format("\t{}\v{}\v{}\v{}\v{}\v{}", function.name, function.symbol, function.line,
                        position.file ? profile.files[position.file].path : "", position.line,
                        position.discriminator);
  }
  return text;
}

void print_frames(const std::string& binary, const std::string& build_id) {
  Profile profile;
  profile.events.push_back({"instructions"});
  const ModuleId module = profile.modules.add({binary, build_id});
  const std::string input = read_all(0, "standard input");
  for (LineReader lines("standard input", input); const auto line = lines.next();) {
    const uint64_t address = parse_unsigned(*line, 16).value_or(0);
    profile.self_costs.add({profile.locations.add({module, address})}, 1);
  }
  const std::clock_t start = std::clock();
  for (const std::string& warning : symbolize(profile)) warn("{}", warning);
  fmt::print("{} locations, {} functions, {} lines in {:.1f} ms\n", profile.locations.size(),
             profile.functions.size(), profile.line_counts.size(),
             1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  for (const Location& location : profile.locations)
    fmt::print("{}\n", frames_of(profile, location));
}

void print_entries(const ElfFile& binary, const std::vector<std::string>& globs) {
  for (const uint64_t entry :
       globs.empty() ? function_entries(binary) : matching_entries(binary, globs)) {
    fmt::print("{:x}\n", entry);
  }
}

}  // namespace
}  // namespace tally

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "--entries") {
    tally::print_entries(tally::ElfFile(words.at(1)), {words.begin() + 2, words.end()});
  } else {
    tally::print_frames(words[0], words.size() > 1 ? words[1] : "");
  }
  return 0;
} catch (const std::exception& error) {
  tally::print_message(error.what());
  return 2;
}

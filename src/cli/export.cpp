#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "views/progress.h"

namespace tally {

int run_export(const Arguments& arguments) {
  std::vector<std::string> formats;
  for (const ProfileWriter& writer : profile_writers()) formats.emplace_back(writer.name);

  std::vector<std::string> files;
  std::string format;
  std::string output;
  uint64_t gcc = 0;
  Options options("export", "Write a profile in another tool's format.");
  options.value("files", files, "FILE...", "The profiles (default: the newest here)");
  options.choice("-f,--format", format, formats, "The format to write");
  options.value("-o,--output", output, "FILE", "Where to write (default: standard output)");
  options.value("--gcc", gcc, "VERSION", "For autofdo: the GCC to read it (default: the binary's)");
  Reading reading(options);
  options.parse(arguments);
  if (format.empty()) fail("no --format given (see 'tally export --help')");
  check_result_path(output, files);

  const Profile profile = reading.load(files);
  const std::vector<size_t> events = reading.events(profile);
  const ExportOptions settings{events.empty() ? 0 : events[0], reading.binary(), gcc,
                               !reading.event_words().empty()};
  const auto writer = std::ranges::find(profile_writers(), format, &ProfileWriter::name);
  const auto write = [&] {
    const Progress progress("writing " + format);
    return writer->write(profile, settings);
  };
  write_result(output, write());
  return 0;
}

}  // namespace tally

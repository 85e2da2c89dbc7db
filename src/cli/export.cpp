#include <unistd.h>

#include <algorithm>

#include "base/messages.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/run_files.h"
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

  const auto writer = std::ranges::find(profile_writers(), format, &ProfileWriter::name);
  const bool is_shown = (output.empty() || output == "-") && isatty(STDOUT_FILENO) != 0;
  if (is_shown && writer->is_binary) fail("this format is binary: name a file with -o");

  const Profile profile = reading.load(files);
  check_spares_code(output, profile);
  const std::vector<size_t> events = reading.events(profile);
  const ExportOptions settings{events.empty() ? 0 : events[0], reading.binary(), gcc,
                               !reading.event_words().empty(), print_warning};
  std::optional<Progress> progress;
  if (!is_shown) progress.emplace("writing " + format);
  stream_output(output, [&](const ByteSink& out) { writer->write(profile, settings, out); });
  return 0;
}

}  // namespace tally

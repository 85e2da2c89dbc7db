#include "compat/scan_options.h"

#include "base/error.h"
#include "base/process.h"

namespace tally {

std::vector<ScannedOption> scan_options(const std::string& command,
                                        const std::vector<std::string>& arguments,
                                        const std::string& letters,
                                        std::vector<option> long_names) {
  std::vector<std::string> words = {command};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const std::vector<char*> argv = c_strings(words);
  const int count = static_cast<int>(words.size());
  const std::string in_order = "-:" + letters;
  long_names.push_back({});
  optind = 0;

  std::vector<ScannedOption> options;
  while (true) {
    const int letter =
        getopt_long(count, argv.data(), in_order.c_str(), long_names.data(), nullptr);
    if (letter == -1) break;
    if (letter == ':') fail("{} needs a value (see '{} --help')", words[optind - 1], command);
    if (letter == '?') {
      const std::string name = optopt != 0 ? fmt::format("-{:c}", optopt) : words[optind - 1];
      fail("{}: no such option (see '{} --help')", name, command);
    }
    options.push_back({letter, optarg != nullptr ? optarg : ""});
  }
  for (; optind < count; ++optind) options.push_back({.value = words[optind]});
  return options;
}

}  // namespace tally

// The `as` that compilers find first under -ql. It adds the counters, and runs the real assembler.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "toolchain/assembler/add_counters.h"
#include "toolchain/driver/command_line.h"

namespace tally {
namespace {

// The one that the compiler would have chosen: GCC passes its own search path down.
std::string real_assembler() {
  for (const char* variable : {"COMPILER_PATH", "PATH"}) {
    const char* folders = std::getenv(variable);
    for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
      const auto found = find_on_path(fmt::format("{}/as", folder));
      std::error_code ignored;
      if (found && !std::filesystem::equivalent(*found, own_executable(), ignored)) return *found;
    }
  }
  fail("as: program not found; -ql needs the GNU assembler");
}

// The input is the last word that is neither an option nor the value of one. With -pipe there is
// none.
std::string take_input(std::vector<std::string>& words) {
  constexpr std::string_view options_with_values[] = {"-o", "-I", "--defsym", "--MD",
                                                      "--debug-prefix-map"};
  for (auto word = words.end() - 1; word != words.begin(); --word) {
    const bool is_option = word->starts_with('-') && *word != "-";
    if (is_option || std::ranges::count(options_with_values, word[-1]) > 0) continue;
    const std::string name = *word;
    words.erase(word);
    if (name != "-") return read_file(name);
    break;
  }
  return read_all(STDIN_FILENO, "standard input");
}

void replace_standard_input(std::string_view text) {
  const Descriptor file(memfd_create("assembly", MFD_CLOEXEC));
  if (!file) fail_with_errno("memory file", "create");
  write_all(file.get(), text, "memory file");
  lseek(file.get(), 0, SEEK_SET);
  dup2(file.get(), STDIN_FILENO);
}

[[noreturn]] void assemble(std::vector<std::string> words) {
  if (std::erase(words, count_lines_option) > 0) {
    const std::vector<std::string> original = words;
    const std::string assembly = take_input(words);
    const std::string counted = add_counters(assembly);
    // Messages and debug information of hand-written assembly should name its file.
    if (counted == assembly) words = original;
    replace_standard_input(counted);
  }
  words.front() = real_assembler();
  execv(words.front().c_str(), c_strings(words).data());
  fail_with_errno(words.front(), "run");
}

}  // namespace
}  // namespace tally

int main(int argc, char** argv) {
  try {
    tally::assemble({argv, argv + argc});
  } catch (const std::exception& error) {
    tally::print_message(error.what());
  }
  return 1;
}

#include "toolchain/driver/driver.h"

#include <gnu/libc-version.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"
#include "toolchain/driver/command_line.h"

namespace tally {
namespace {

using CommandWords = std::vector<std::string>;

void append_words(CommandWords& words, const CommandWords& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// The variable may hold several words, such as "ccache gcc".
CommandWords chosen_compiler(const char* variable, const char* usual_compiler) {
  const char* value = std::getenv(variable);
  if (value == nullptr || trim(value).empty()) return {usual_compiler};
  CommandWords command;
  if (find_on_path(value)) return {value};
  for (const std::string_view word : split(value, ' ')) {
    if (!word.empty()) command.emplace_back(word);
  }
  std::error_code ignored;
  if (std::filesystem::equivalent(find_program(command[0]), own_executable(), ignored)) {
    fail("{}={}: it must name a compiler, not tally itself", variable, value);
  }
  return command;
}

bool is_clang(CommandWords compiler) {
  const std::string_view name = base_name(compiler.back());
  if (name.starts_with("clang")) return true;
  if (name.starts_with("gcc") || name.starts_with("g++") || name.starts_with("gfortran")) {
    return false;
  }
  compiler.emplace_back("--version");
  return capture_command(compiler).output.find("clang") != std::string::npos;
}

void refuse_other_targets(const CompilerRequest& request) {
  for (const std::string& word : request.words) {
    if (word == "-m32" || word == "-mx32" || word == "-m16" || word == "-mabi=ilp32") {
      fail("{}: -ql and -pg need 64-bit code", word);
    }
  }
}

// The counters are added to unoptimised assembly, by its line directives.
void prepare_line_counts(CompilerRequest& request, bool for_clang) {
  // Dropping these, rather than adding -fno-lto, leaves other files' bytecode linkable.
  std::erase_if(request.words, [](const std::string& word) { return word.starts_with("-flto"); });
  // The line table must name the sources where they are.
  for (std::string& word : request.words) {
    if (word.starts_with("-ffile-prefix-map=")) word.replace(0, 6, "-fmacro");
  }
  std::erase_if(request.words,
                [](const auto& word) { return word.starts_with("-fdebug-prefix-map="); });
  const std::filesystem::path assembler = installed_path("libexec/tally/ql/as");
  request.words.insert(request.words.begin(), "-B" + assembler.parent_path().string() + "/");
  append_words(request.words, {"-O0", "-U_FORTIFY_SOURCE", "-fident", "-gdwarf-4", "-gcolumn-info",
                               "-gno-split-dwarf", "-fno-debug-types-section",
                               fmt::format("-Wa,{}", count_lines_option)});
  if (!request.wants_debug_info) request.words.emplace_back("-g1");
  if (for_clang) {
    append_words(request.words, {"-fno-integrated-as", "-fno-verbose-asm", "-Qunused-arguments"});
  } else {
    request.words.emplace_back("-fno-ipa-ra");
  }
}

void add_linker_words(CompilerRequest& request, const CommandWords& words) {
  for (const std::string& word : words) append_words(request.words, {"-Xlinker", word});
}

bool has_separate_libpthread() { return strverscmp(gnu_get_libc_version(), "2.34") < 0; }

void add_runtimes(CompilerRequest& request) {
  if (request.counts_calls) {
    add_linker_words(request, {"-u__tally_calls_slot", installed_path("lib/tally/libtally-pg.a")});
  }
  if (request.counts_lines) add_linker_words(request, {"-u__tally_lines_slot"});
  // Counted objects pull this in by themselves, so it is no matter if a build drops -ql here.
  add_linker_words(request, {installed_path("lib/tally/libtally-ql.a")});
  // The compiler may have an older glibc than this system's.
  if (request.counts_lines || request.counts_calls || has_separate_libpthread()) {
    add_linker_words(request, {"--push-state", "--as-needed", "-lpthread", "--pop-state"});
  }
}

// A build that used a response file may have too many words for a command line.
std::string response_file_argument(const CommandWords& words) {
  const int file = memfd_create("arguments", 0);
  if (file < 0) fail_with_errno("memory file", "create");
  write_all(file, as_response_file(words), "memory file");
  return fmt::format("@/proc/self/fd/{}", file);
}

}  // namespace

void run_compiler_driver(const char* variable, const char* usual_compiler,
                         const CommandWords& arguments) {
  CommandWords command = chosen_compiler(variable, usual_compiler);
  const std::string path = find_program(command.front());
  const CommandWords expanded = expand_response_files(arguments);
  CompilerRequest request = CompilerRequest::of(expanded);
  if (request.counts_lines || request.counts_calls) refuse_other_targets(request);
  if (request.counts_lines && request.compiles) prepare_line_counts(request, is_clang(command));
  if (request.links) add_runtimes(request);
  if (expanded != arguments) request.words = {response_file_argument(request.words)};
  append_words(command, request.words);
  execv(path.c_str(), c_strings(command).data());
  fail_with_errno(path, "run");
}

}  // namespace tally

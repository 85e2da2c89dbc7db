#include "views/browse/editor.h"

#include <fmt/core.h>

#include <cstdlib>
#include <vector>

#include "base/child.h"
#include "base/text.h"

namespace tally::browse {
namespace {

std::string editor_command() {
  for (const char* name : {"VISUAL", "EDITOR"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && !trim(value).empty()) return value;
  }
  return "vi";
}

std::vector<std::string> words_for_place(std::string_view command, const std::string& file,
                                         uint32_t line) {
  const std::string_view editor = base_name(take_word(command));
  const std::string place = fmt::format("{}:{}", file, line);
  if (editor == "code" || editor == "codium") return {"--goto", place};
  if (editor == "subl" || editor == "zed" || editor == "hx") return {place};
  return {fmt::format("+{}", line), file};
}

}  // namespace

std::string edit_at(const std::string& path, uint32_t line) {
  // The variable is for a shell, as in git. The path stays one word, and never looks like an
  // option.
  const std::string command = editor_command();
  std::vector<std::string> arguments = {"sh", "-c", "exec " + command + R"( "$@")", "sh"};
  for (std::string& word :
       words_for_place(command, path.starts_with('/') ? path : "./" + path, line))
    arguments.push_back(std::move(word));
  const ExitStatus status = Child("/bin/sh", arguments).wait();
  if (status.succeeded()) return {};
  return fmt::format("{} ended with status {}", command, status.as_shell_reports());
}

}  // namespace tally::browse

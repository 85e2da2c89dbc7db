#include "base/shell_words.h"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace tally {
namespace {

bool means_nothing_to_a_shell(unsigned char letter) {
  constexpr std::string_view harmless = "%+,-./:=@_";
  return std::isalnum(letter) != 0 || letter >= 0x80 || harmless.find(letter) != harmless.npos;
}

}  // namespace

std::string command_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, means_nothing_to_a_shell)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += '\'';
  }
  return line;
}

}  // namespace tally

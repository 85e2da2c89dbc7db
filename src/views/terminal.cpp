#include "views/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/text.h"

namespace tally {
namespace {

// The width of a character does not depend on the locale that tally was started in.
size_t columns_of(char32_t character) {
  if (character >= ' ' && character <= '~') return 1;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(unicode);
  const int columns = wcwidth(static_cast<wchar_t>(character));
  uselocale(previous);
  return std::abs(columns);  // -1 stands for a character newer than the C library
}

std::string_view tail_of(std::string_view text, size_t width) {
  const char* start = text.end();
  for (const char* next = start; next != text.begin(); start = next) {
    const size_t columns = columns_of(utf8::prior(next, text.begin()));
    if (columns > width) break;
    width -= columns;
  }
  return {start, text.end()};
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Ink heat_ink(double share) {
  if (share >= 0.10) return Ink::hot;
  return share >= 0.02 ? Ink::warm : Ink::plain;
}

Terminal Terminal::on(int descriptor) {
  Terminal terminal;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) terminal.width = size.ws_col;
  if (const auto columns = parse_unsigned(variable("COLUMNS")); columns > 0) {
    terminal.width = *columns;
  }
  terminal.width = std::max(terminal.width, narrowest);
  terminal.colour =
      isatty(descriptor) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return terminal;
}

std::string Terminal::paint(Ink ink, std::string_view text) const {
  constexpr const char* codes[] = {"", "\33[1m", "\33[2m", "\33[33m", "\33[31m", "\33[32m"};
  if (!colour || ink == Ink::plain || text.empty()) return std::string(text);
  return codes[static_cast<size_t>(ink)] + std::string(text) + "\33[0m";
}

std::string Terminal::paint(const InkedLine& line) const {
  std::string painted;
  for (const auto& [text, ink] : line) painted += paint(ink, text);
  return painted;
}

std::string Terminal::paragraph(std::string_view text, Ink ink) const {
  const std::string safe = printable(text);
  std::string lines;
  std::string_view indent;
  for (std::string_view rest = safe; !rest.empty(); indent = "  ") {
    std::string_view line = head_of(rest, width - indent.size());
    const size_t space = rest.rfind(' ', line.size());
    if (line.size() < rest.size() && space != rest.npos && space > 0) line = rest.substr(0, space);
    lines.append(indent).append(paint(ink, line)) += '\n';
    rest = trim(rest.substr(line.size()));
  }
  return lines;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for (const char* next = text.begin(); next != text.end();)
    width += columns_of(utf8::next(next, text.end()));
  return width;
}

std::string_view head_of(std::string_view text, size_t width) {
  const char* end = text.begin();
  for (const char* next = end; next != text.end(); end = next) {
    const size_t columns = columns_of(utf8::next(next, text.end()));
    if (columns > width) break;
    width -= columns;
  }
  return {text.begin(), end};
}

std::string cut_to_width(std::string_view text, size_t width, Cut cut) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  const size_t kept = width - 1;
  const size_t tail = cut == Cut::end ? 0 : cut == Cut::start ? kept : kept / 2;
  return std::string(head_of(text, kept - tail)).append("…").append(tail_of(text, tail));
}

}  // namespace tally

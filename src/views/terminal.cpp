#include "views/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace tally {
namespace {

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// Of the character that starts with this byte. The lead bytes of CJK, Hangul and emoji are taken
// as double width, which errs only towards shorter lines.
size_t columns_of(char byte) {
  const auto lead = static_cast<unsigned char>(byte);
  if (continues_character(byte)) return 0;
  return lead >= 0xe3 ? 2 : 1;
}

std::string_view head_of(std::string_view text, size_t width) {
  size_t end = 0;
  for (; end < text.size() && columns_of(text[end]) <= width; ++end) width -= columns_of(text[end]);
  return text.substr(0, end);
}

std::string_view tail_of(std::string_view text, size_t width) {
  size_t start = text.size();
  for (; start > 0 && columns_of(text[start - 1]) <= width; --start) {
    width -= columns_of(text[start - 1]);
  }
  while (start < text.size() && continues_character(text[start])) ++start;
  return text.substr(start);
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
  for (const char byte : text) width += columns_of(byte);
  return width;
}

std::string cut_to_width(std::string_view text, size_t width, Cut cut) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  const size_t kept = width - 1;
  const size_t tail = cut == Cut::end ? 0 : cut == Cut::start ? kept : kept / 2;
  return std::string(head_of(text, kept - tail)).append("…").append(tail_of(text, tail));
}

}  // namespace tally

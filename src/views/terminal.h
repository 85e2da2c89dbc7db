#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

enum class Ink : uint8_t { plain, bold, faint, warm, hot, good };

struct InkedText {
  std::string text;
  Ink ink = Ink::plain;
};
using InkedLine = std::vector<InkedText>;

// The ink for a row that holds this share of the total.
Ink heat_ink(double share);

// Where text is going.
struct Terminal {
  static constexpr size_t narrowest = 40;

  size_t width = 120;
  bool colour = false;

  // The width is $COLUMNS or the terminal's. There is colour only on a terminal, without $NO_COLOR.
  static Terminal on(int descriptor);

  std::string paint(Ink ink, std::string_view text) const;
  std::string paint(const InkedLine& line) const;
  // Makes the text printable and breaks it into lines that fit; all but the first are indented.
  std::string paragraph(std::string_view text, Ink ink = Ink::plain) const;
};

// These take printable text.
size_t display_width(std::string_view text);
std::string_view head_of(std::string_view text, size_t width);

enum class Cut : uint8_t { end, middle, start };
std::string cut_to_width(std::string_view text, size_t width, Cut cut);

}  // namespace tally

#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>

#include "views/terminal.h"

struct screen;

namespace tally::browse {

// A character, or one of these.
using Key = char32_t;
namespace key {
constexpr Key tab = '\t', enter = '\n', escape = 27, backspace = 127;
constexpr Key up = 0x110000, down = up + 1, left = up + 2, right = up + 3, page_up = up + 4,
              page_down = up + 5, home = up + 6, end = up + 7, resized = up + 8, other = up + 9,
              hung_up = up + 10;
}  // namespace key

enum class Emphasis : uint8_t { none, related, cursor };

// The whole terminal, by way of ncurses, for as long as this lives. That library also puts the
// terminal back when a signal stops or ends tally.
class Screen {
public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  // Throws unless there is a terminal to take.
  static void check_terminal();

  size_t width() const;
  size_t height() const;

  void wipe();
  // Fills exactly `width` columns.
  void draw(size_t row, size_t column, size_t width, const InkedLine& line,
            Emphasis emphasis = Emphasis::none);
  void show();
  Key next_key();
  // Gives the terminal back while another program uses it.
  void lend(const std::function<void()>& use);

private:
  std::unique_ptr<FILE, int (*)(FILE*)> keyboard_;
  screen* screen_ = nullptr;
  bool has_colour_ = false;
};

}  // namespace tally::browse

#include "views/browse/screen.h"

#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdlib>
#include <map>

#include "base/error.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace tally::browse {
namespace {

attr_t attributes_of(Ink ink, bool has_colour) {
  if (ink == Ink::plain) return A_NORMAL;
  if (ink == Ink::bold) return A_BOLD;
  if (!has_colour) return A_NORMAL;
  return ink == Ink::faint ? A_DIM : static_cast<attr_t>(COLOR_PAIR(static_cast<int>(ink)));
}

}  // namespace

void Screen::check_terminal() {
  if (isatty(STDOUT_FILENO) == 0) fail("browse needs a terminal; 'tally report' does not");
}

// Standard input may have been the profile.
Screen::Screen() : keyboard_(std::fopen(ttyname(STDOUT_FILENO), "re"), std::fclose) {
  std::setlocale(LC_CTYPE, "C.UTF-8");                           // as in all of tally's output
  for (const char* name : {"COLUMNS", "LINES"}) unsetenv(name);  // they would hide a resizing
  screen_ = newterm(nullptr, stdout, isatty(STDIN_FILENO) != 0 ? stdin : keyboard_.get());
  if (screen_ == nullptr || tigetstr("cup") == nullptr) {
    if (screen_ != nullptr) endwin();
    const char* name = std::getenv("TERM");
    fail("TERM={}: not a terminal that browse can draw on", name != nullptr ? name : "");
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  set_escdelay(50);
  has_colour_ = Terminal::on(STDOUT_FILENO).colour && has_colors() && start_color() == OK &&
                use_default_colors() == OK;
  if (!has_colour_) return;
  init_pair(static_cast<short>(Ink::warm), COLOR_YELLOW, -1);
  init_pair(static_cast<short>(Ink::hot), COLOR_RED, -1);
  init_pair(static_cast<short>(Ink::good), COLOR_GREEN, -1);
}

Screen::~Screen() {
  endwin();
  delscreen(screen_);
}

size_t Screen::width() const { return static_cast<size_t>(getmaxx(stdscr)); }
size_t Screen::height() const { return static_cast<size_t>(getmaxy(stdscr)); }

void Screen::wipe() { werase(stdscr); }
void Screen::show() { wrefresh(stdscr); }

void Screen::draw(size_t row, size_t column, size_t width, const InkedLine& line,
                  Emphasis emphasis) {
  if (wmove(stdscr, static_cast<int>(row), static_cast<int>(column)) == ERR) return;
  const auto add = [&](std::string_view text, Ink ink) {
    const std::string_view head = head_of(text, width);
    width -= display_width(head);
    const attr_t usual = attributes_of(ink, has_colour_);
    wattrset(stdscr, static_cast<int>(emphasis == Emphasis::cursor    ? A_REVERSE
                                      : emphasis == Emphasis::related ? usual | A_UNDERLINE
                                                                      : usual));
    if (!head.empty()) waddnstr(stdscr, head.data(), static_cast<int>(head.size()));
  };
  for (const auto& [text, ink] : line) add(text, ink);
  if (emphasis == Emphasis::related) emphasis = Emphasis::none;
  add(std::string(width, ' '), Ink::plain);
}

Key Screen::next_key() {
  static const std::map<wint_t, Key> named = {{KEY_UP, key::up},
                                              {KEY_DOWN, key::down},
                                              {KEY_LEFT, key::left},
                                              {KEY_RIGHT, key::right},
                                              {KEY_PPAGE, key::page_up},
                                              {KEY_NPAGE, key::page_down},
                                              {KEY_HOME, key::home},
                                              {KEY_END, key::end},
                                              {KEY_ENTER, key::enter},
                                              {KEY_RESIZE, key::resized},
                                              {KEY_BACKSPACE, key::backspace}};
  wint_t code = 0;
  errno = 0;
  const int kind = wget_wch(stdscr, &code);
  if (kind == ERR) return errno == EINTR || errno == EILSEQ ? key::other : key::hung_up;
  if (kind == KEY_CODE_YES) return named.contains(code) ? named.at(code) : key::other;
  if (code == ('L' & 0x1f)) clearok(curscr, true);
  return code == '\b' ? key::backspace : static_cast<Key>(code);
}

void Screen::lend(const std::function<void()>& use) {
  endwin();
  use();
  wrefresh(stdscr);
}

}  // namespace tally::browse

#pragma once

#include <functional>
#include <optional>

#include "views/browse/page.h"
#include "views/browse/screen.h"

namespace tally::browse {

struct Box {
  size_t top = 0;
  size_t left = 0;
  size_t height = 0;
  size_t width = 0;
};

// Where the user is in a pane. It outlives the pane, which is made anew after each change.
struct Cursor {
  size_t row = 0;
  size_t top = 0;  // the first row on the screen
  Entry entry;
};

// A pane on the screen, with its cursor.
class Window {
public:
  // Goes back to `earlier` if the pane still has such a row.
  Window(Pane pane, const std::optional<Cursor>& earlier);

  const std::vector<Entry>& entries() const { return pane_.entries; }
  Entry entry() const { return entries().empty() ? Entry{} : entries()[row_]; }
  size_t row() const { return row_; }
  Cursor cursor() const { return {row_, top_, entry()}; }

  // Returns whether the key is one that moves.
  bool move(Key pressed);
  void jump_to(size_t row);
  // To the heaviest of the rows that fit, or the first of equals. Returns whether there is one.
  bool jump_to_best(const std::function<bool(const Entry&)>& fits);

  // Rows of the `related` line are marked.
  void draw(Screen& screen, const Box& box, bool has_focus, const Spot& related);

private:
  Pane pane_;
  TextTable::Layout layout_;
  size_t row_ = 0;
  size_t top_ = 0;
  size_t visible_rows_ = 1;
  bool has_jumped_ = true;
};

}  // namespace tally::browse

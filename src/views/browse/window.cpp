#include "views/browse/window.h"

#include <algorithm>

#include "base/text.h"

namespace tally::browse {

Window::Window(Pane pane, const std::optional<Cursor>& earlier)
    : pane_(std::move(pane)), row_(pane_.start) {
  if (!earlier) return;
  const Entry& wanted = earlier->entry;
  const auto is_alike = [&](const Entry& entry) { return entry.spot == wanted.spot; };
  if (!jump_to_best([&](auto& entry) { return is_alike(entry) && entry.key == wanted.key; }))
    jump_to_best(is_alike);
  if (row_ != earlier->row) return;
  top_ = earlier->top;
  has_jumped_ = false;
}

bool Window::move(Key pressed) {
  const size_t last = std::max<size_t>(entries().size(), 1) - 1;
  switch (pressed) {
    case key::up:
    case 'k':
      row_ -= std::min<size_t>(row_, 1);
      return true;
    case key::down:
    case 'j':
      row_ = std::min(row_ + 1, last);
      return true;
    case key::page_up:
      row_ -= std::min(row_, visible_rows_);
      top_ -= std::min(top_, visible_rows_);
      return true;
    case key::page_down:
    case ' ':
      row_ = std::min(row_ + visible_rows_, last);
      top_ += visible_rows_;
      return true;
    case key::home:
    case 'g':
      row_ = 0;
      return true;
    case key::end:
    case 'G':
      row_ = last;
      return true;
    default:
      return false;
  }
}

void Window::jump_to(size_t row) {
  row_ = row;
  has_jumped_ = true;
}

bool Window::jump_to_best(const std::function<bool(const Entry&)>& fits) {
  std::optional<size_t> best;
  for (size_t row = 0; row < entries().size(); ++row) {
    const Entry& entry = entries()[row];
    if (fits(entry) && (!best || entry.weight > entries()[*best].weight)) best = row;
  }
  if (best) jump_to(*best);
  return best.has_value();
}

void Window::draw(Screen& screen, const Box& box, bool has_focus, const Spot& related) {
  if (layout_.line_width != box.width) layout_ = pane_.table.fitted_layout(box.width);
  std::vector<InkedLine> headings = pane_.table.heading_lines(layout_);
  if (!pane_.title.empty()) {
    const std::string title = cut_to_width(printable(pane_.title), box.width, Cut::middle);
    headings.insert(headings.begin(), {{title, has_focus ? Ink::good : Ink::faint}});
  }
  headings.resize(std::min(headings.size(), box.height - 1));
  visible_rows_ = box.height - headings.size();

  const bool is_visible = row_ >= top_ && row_ < top_ + visible_rows_;
  if (std::exchange(has_jumped_, false) && !is_visible)
    top_ = row_ - std::min(row_, visible_rows_ / 2);
  top_ = std::min(top_, entries().size() - std::min(entries().size(), visible_rows_));
  top_ = std::clamp(top_, row_ - std::min(row_, visible_rows_ - 1), row_);

  size_t next = box.top;
  for (const InkedLine& line : headings) screen.draw(next++, box.left, box.width, line);
  for (size_t row = top_; row < std::min(entries().size(), top_ + visible_rows_); ++row) {
    const bool is_related = related.line != 0 && entries()[row].spot.line == related.line;
    screen.draw(next++, box.left, box.width, pane_.table.line(row, layout_),
                has_focus && row == row_   ? Emphasis::cursor
                : !has_focus && is_related ? Emphasis::related
                                           : Emphasis::none);
  }
}

}  // namespace tally::browse

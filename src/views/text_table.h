#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "views/terminal.h"

namespace tally {

// Aligned columns that fit a terminal. Where they would not, numbers turn brief, then optional
// columns go, then text is cut. Cells are made printable.
class TextTable {
public:
  struct Column {
    std::string heading;  // may have several lines
    bool is_text = false;
    int expendable = 0;  // if not zero it may be left out, the highest first; 1 is a last resort
    Cut cut = Cut::middle;
    // Code, in the last column. Other columns give way to it, and a long line goes on below.
    bool wraps = false;
  };
  struct Cell {
    std::string text;
    Ink ink = Ink::plain;
    std::string brief;  // a shorter form, if there is one
  };

  // Numbers give way before a column of text gets narrower than `comfortable_text`.
  explicit TextTable(std::vector<Column> columns, size_t comfortable_text = 32)
      : columns_(std::move(columns)), comfortable_text_(comfortable_text) {}

  // Cells that are missing at the end are empty.
  void add_row(std::vector<Cell> cells);
  // A line across all columns.
  void add_line(std::string_view text = {}, Ink ink = Ink::plain);

  std::string render(const Terminal& terminal) const;
  std::string render_markdown() const;

  // For a screen, which shows a few rows at a time and wraps none.
  struct Layout {
    std::vector<size_t> widths;  // 0 for a column that is left out
    bool brief = false;
    size_t line_width = 0;
  };
  Layout fitted_layout(size_t width) const;
  std::vector<InkedLine> heading_lines(const Layout& layout) const;
  InkedLine line(size_t row, const Layout& layout) const { return line_of(rows_[row], layout); }

private:
  struct Row {
    std::vector<Cell> cells;
    bool spans = false;
  };

  Layout natural_layout(bool brief) const;
  std::vector<Row> heading_rows() const;
  std::vector<Row> wrapped(const Row& row, const Layout& layout) const;
  InkedLine line_of(const Row& row, const Layout& layout) const;

  std::vector<Column> columns_;
  size_t comfortable_text_;
  std::vector<Row> rows_;
};

// Printable text that stays text in Markdown.
std::string markdown_text(std::string_view text);

}  // namespace tally

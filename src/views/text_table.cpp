#include "views/text_table.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tally {
namespace {

constexpr size_t column_gap = 2;

const std::string& text_of(const TextTable::Cell& cell, bool brief) {
  return brief && !cell.brief.empty() ? cell.brief : cell.text;
}

}  // namespace

void TextTable::add_row(std::vector<Cell> cells) {
  cells.resize(columns_.size());
  for (Cell& cell : cells) {
    cell.text = printable(cell.text);
    cell.brief = printable(cell.brief);
  }
  rows_.push_back({std::move(cells)});
}

void TextTable::add_line(std::string_view text, Ink ink) {
  rows_.push_back({{{printable(text), ink}}, true});
}

// A column with nothing in it is left out.
TextTable::Layout TextTable::natural_layout(bool brief) const {
  Layout layout{std::vector<size_t>(columns_.size()), brief};
  for (const Row& row : rows_) {
    for (size_t column = 0; column < columns_.size() && !row.spans; ++column) {
      const size_t width = display_width(text_of(row.cells[column], brief));
      layout.widths[column] = std::max(layout.widths[column], width);
    }
  }
  for (const Row& row : heading_rows()) {
    for (size_t column = 0; column < columns_.size(); ++column) {
      size_t& width = layout.widths[column];
      if (width > 0) width = std::max(width, display_width(row.cells[column].text));
    }
  }
  return layout;
}

TextTable::Layout TextTable::fitted_layout(size_t width) const {
  const Layout whole = natural_layout(false);
  Layout layout = whole;
  const auto fits = [&](size_t longest_text) {
    size_t sum = 0;
    for (size_t column = 0; column < columns_.size(); ++column) {
      const size_t natural = layout.widths[column];
      if (natural == 0) continue;
      sum += (columns_[column].is_text ? std::min(natural, longest_text) : natural) + column_gap;
    }
    return sum <= width + column_gap;
  };
  const bool has_code = columns_.back().wraps;
  const size_t comfortable_text = std::min(comfortable_text_, has_code ? width * 2 / 3 : width / 2);
  if (!fits(comfortable_text)) layout = natural_layout(true);
  const size_t tolerable_text = has_code ? comfortable_text : 20;
  while (!fits(comfortable_text)) {
    size_t victim = 0;
    int highest = 0;
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (layout.widths[column] == 0 || columns_[column].expendable < highest) continue;
      highest = columns_[column].expendable;
      victim = column;
    }
    if (highest == 0 || (highest == 1 && fits(tolerable_text))) break;
    layout.widths[victim] = 0;
  }
  // What was left out may have made room for whole numbers again.
  const Layout brief = std::exchange(layout, whole);
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (brief.widths[column] == 0) layout.widths[column] = 0;
  }
  if (!fits(comfortable_text)) layout = brief;

  size_t longest_text = std::min(width, *std::ranges::max_element(layout.widths));
  while (longest_text > 8 && !fits(longest_text)) --longest_text;
  for (size_t column = 0; column < columns_.size(); ++column) {
    size_t& fitted = layout.widths[column];
    if (columns_[column].is_text) fitted = std::min(fitted, longest_text);
  }
  layout.line_width = width;
  return layout;
}

std::vector<TextTable::Row> TextTable::heading_rows() const {
  std::vector<Row> rows;
  for (size_t column = 0; column < columns_.size(); ++column) {
    const std::vector<std::string_view> lines = split(columns_[column].heading, '\n');
    while (rows.size() < lines.size()) {
      rows.insert(rows.begin(), Row{std::vector<Cell>(columns_.size())});
    }
    for (size_t line = 0; line < lines.size(); ++line) {
      rows[rows.size() - lines.size() + line].cells[column] = {printable(lines[line]), Ink::bold};
    }
  }
  return rows;
}

std::vector<TextTable::Row> TextTable::wrapped(const Row& row, const Layout& layout) const {
  constexpr size_t most_rows = 4;
  const size_t width = layout.widths.back();
  std::vector<Row> rows = {row};
  while (columns_.back().wraps && !row.spans && rows.size() < most_rows) {
    Cell& cell = rows.back().cells.back();
    if (display_width(cell.text) <= width) break;
    size_t end = head_of(cell.text, width).size();
    if (const size_t space = cell.text.rfind(' ', end);
        space != std::string::npos && space > end / 2)
      end = space;
    const size_t indent = std::min(row.cells.back().text.find_first_not_of(' '), width / 4);
    Row rest{std::vector<Cell>(columns_.size())};
    rest.cells.back() = {std::string(indent, ' ').append("↪ ").append(trim(cell.text.substr(end))),
                         cell.ink};
    cell.text.resize(end);
    rows.push_back(std::move(rest));
  }
  return rows;
}

InkedLine TextTable::line_of(const Row& row, const Layout& layout) const {
  if (row.spans)
    return {{cut_to_width(row.cells[0].text, layout.line_width, Cut::middle), row.cells[0].ink}};
  InkedLine line;
  size_t blanks = 0;
  for (size_t column = 0; column < columns_.size(); ++column) {
    const size_t width = layout.widths[column];
    if (width == 0) continue;
    const Cell& cell = row.cells[column];
    const std::string text = cut_to_width(text_of(cell, layout.brief), width, columns_[column].cut);
    const size_t padding = width - display_width(text);
    if (!columns_[column].is_text) blanks += padding;
    if (!text.empty()) {
      line.push_back({std::string(std::exchange(blanks, 0), ' ')});
      line.push_back({text, cell.ink});
    }
    blanks += column_gap + (columns_[column].is_text ? padding : 0);
  }
  return line;
}

std::vector<InkedLine> TextTable::heading_lines(const Layout& layout) const {
  std::vector<InkedLine> lines;
  for (const Row& row : heading_rows()) {
    if (InkedLine line = line_of(row, layout); !line.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

std::string TextTable::render(const Terminal& terminal) const {
  const Layout layout = fitted_layout(terminal.width);
  std::string text;
  for (const InkedLine& line : heading_lines(layout)) text += terminal.paint(line) + '\n';
  for (const Row& row : rows_) {
    for (const Row& part : wrapped(row, layout))
      text += terminal.paint(line_of(part, layout)) + '\n';
  }
  return text;
}

std::string TextTable::render_markdown() const {
  const Layout layout = natural_layout(false);
  const auto line = [&](auto text_of_column) {
    std::string text = "|";
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (layout.widths[column] > 0) text += " " + text_of_column(column) + " |";
    }
    return text + "\n";
  };
  std::string text = line([&](size_t column) {
    std::string heading = columns_[column].heading;
    std::ranges::replace(heading, '\n', ' ');
    return markdown_text(heading);
  });
  text +=
      line([&](size_t column) { return std::string(columns_[column].is_text ? ":--" : "--:"); });
  for (const Row& row : rows_) {
    if (row.spans) {
      text += "\n" + markdown_text(row.cells[0].text) + "\n";
    } else {
      text += line([&](size_t column) {
        return markdown_text(cut_to_width(row.cells[column].text, 100, columns_[column].cut));
      });
    }
  }
  return text;
}

std::string markdown_text(std::string_view text) {
  constexpr std::string_view marks = "\\`*_[]|~#$@!";
  std::string escaped;
  for (const char letter : printable(text)) {
    if (marks.find(letter) != marks.npos) escaped += '\\';
    escaped += letter == '<'   ? "&lt;"
               : letter == '>' ? "&gt;"
               : letter == '&' ? "&amp;"
                               : std::string(1, letter);
  }
  return escaped;
}

}  // namespace tally

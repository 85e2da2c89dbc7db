#include "views/browse/browser.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/numbers.h"
#include "symbols/debuginfod.h"
#include "views/browse/editor.h"
#include "views/browse/window.h"
#include "views/header.h"
#include "views/names.h"

namespace tally::browse {
namespace {

enum class View : uint8_t { findings, functions, top_down, bottom_up, calls, code, data, help };
constexpr std::array<std::string_view, 7> view_names = {
    "Findings", "Functions", "Top-down", "Bottom-up", "Calls", "Code", "Data"};

// All that going back brings back.
struct Place {
  View view = View::findings;
  Spot spot;
  DataObjectId object;
  std::string search;
  size_t shift = 0;
  size_t focus = 0;
  std::array<std::optional<Cursor>, 2> cursors;
};

bool has_text(const std::string& text, const std::string& search) {
  return strcasestr(text.c_str(), search.c_str()) != nullptr;
}

class Browser {
public:
  Browser(Profile profile, ViewOptions options, bool own_code)
      : options_(std::move(options)), whole_(std::move(profile), options_), own_code_(own_code) {
    report_downloads_to([this](const std::string& message) { say_at_once(message); });
  }
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser() { report_downloads_to(print_message); }

  void run() {
    make_windows();
    for (;;) {
      draw();
      const Key pressed = screen_.next_key();
      message_.clear();
      if (pressed == key::hung_up || (pressed == 'q' && !is_typing_)) return;
      if (pressed == key::resized) {
        remake_windows();
      } else if (is_typing_) {
        type(pressed);
      } else if (window().move(pressed)) {
        align_other_window();
      } else {
        obey(pressed);
      }
    }
  }

private:
  Analyses& analyses() {
    if (!own_code_) return whole_;
    if (own_) return *own_;
    Profile profile = whole_.profile();
    charge_own_code(profile, options_.ownership);
    return own_.emplace(std::move(profile), options_);
  }

  Window& window() { return windows_[place_.focus]; }

  bool is_tree() const { return place_.view == View::top_down || place_.view == View::bottom_up; }
  TreeDirection direction() const {
    return place_.view == View::top_down ? TreeDirection::top_down : TreeDirection::bottom_up;
  }
  FoldedTree& tree() { return analyses().tree(options_.main_event(), direction()); }

  Page make_page() {
    if (is_tree()) return tree_page(analyses(), options_, direction());
    if (place_.view == View::findings) return findings_page(analyses(), options_);
    if (place_.view == View::functions) return functions_page(analyses(), options_, place_.spot);
    if (place_.view == View::help) return help_page();
    if (place_.view == View::data) return data_page(analyses(), place_.object);
    if (!place_.spot.function) return message_page(options_, "No function is chosen.");
    if (place_.view == View::calls) return calls_page(analyses(), options_, place_.spot);
    return code_page(analyses(), options_, place_.spot, place_.shift);
  }

  void make_windows() {
    options_.terminal = {std::max(screen_.width(), Terminal::narrowest), false};
    Page page;
    try {
      page = make_page();
    } catch (const Error& error) {
      page = message_page(options_, error.what());
    }
    if (!shows_assembly_) page.resize(1);
    windows_.clear();
    for (Pane& pane : page) windows_.emplace_back(std::move(pane), place_.cursors[windows_.size()]);
    place_.focus = std::min(place_.focus, windows_.size() - 1);
  }

  void note_cursors() {
    for (size_t index = 0; index < windows_.size(); ++index)
      place_.cursors[index] = windows_[index].cursor();
  }

  void remake_windows() {
    note_cursors();
    make_windows();
  }

  // A tree's nodes differ with the event and the code, so the cursor follows its function there.
  void remake_for_other_costs() {
    const Spot spot = spot_at_cursor();
    remake_windows();
    if (is_tree()) show_in_tree(spot.function);
  }

  Spot spot_at_cursor() {
    const Spot spot = window().entry().spot;
    return spot.function ? spot : place_.spot;
  }

  void go_to(View view, const Spot& spot, DataObjectId object = {}) {
    note_cursors();
    history_.push_back(std::exchange(place_, {view, spot, object}));
    make_windows();
    if (is_tree()) show_in_tree(spot.function);
  }

  void go_back() {
    if (history_.empty()) return;
    place_ = std::move(history_.back());
    history_.pop_back();
    make_windows();
  }

  void show_in_tree(FunctionId function) {
    if (!function || !window().entry().spot.function) return;
    const auto is_root = [&](const Entry& entry) {
      return entry.spot.function == function && tree().tree[entry.key].depth == 1;
    };
    if (window().jump_to_best(is_root)) return;
    std::vector<bool> wanted(analyses().profile().functions.size());
    wanted[function.index] = true;
    if (const std::optional<uint32_t> node = tree().reveal(wanted, 1)) return show_node(*node);
    message_ = function_label(analyses().profile(), function) + " is not in this tree";
  }

  void show_node(uint32_t node) {
    remake_windows();
    window().jump_to_best([&](const Entry& entry) { return entry.key == node; });
  }

  void obey(Key pressed) {
    if (pressed >= '1' && pressed < '1' + view_names.size()) {
      const auto view = static_cast<View>(pressed - '1');
      if (view != place_.view || view >= View::calls) go_to(view, spot_at_cursor());
      return;
    }
    switch (pressed) {
      case '?':
        return place_.view == View::help ? go_back() : go_to(View::help, spot_at_cursor());
      case key::enter:
        return follow();
      case key::escape:
        return place_.search.empty() ? go_back() : place_.search.clear();
      case key::backspace:
      case 'b':
        return go_back();
      case key::right:
      case 'l':
        return move_sideways(true);
      case key::left:
      case 'h':
        return move_sideways(false);
      case key::tab:
        place_.focus = (place_.focus + 1) % windows_.size();
        return;
      case '/':
        is_typing_ = true;
        search_start_ = window().row();
        return place_.search.clear();
      case 'n':
      case 'N':
        return step(pressed == 'n');
      case 's':
        return sort_otherwise();
      case 'e':
      case 'E':
        return switch_event(pressed == 'e');
      case 'o':
        own_code_ = !own_code_;
        return remake_for_other_costs();
      case 'a':
        shows_assembly_ = !shows_assembly_;
        return remake_windows();
      case 'v':
        return edit();
      default:
        return;
    }
  }

  void follow() {
    const Entry entry = window().entry();
    const bool is_another = entry.spot.function != place_.spot.function;
    if (entry.object) return go_to(View::data, entry.spot, entry.object);
    if (!entry.spot.function) return;
    if (place_.view == View::calls && is_another) return go_to(View::calls, {entry.spot.function});
    if (place_.view != View::code || is_another) return go_to(View::code, entry.spot);
    if (entry.callee) return go_to(View::code, {entry.callee});
    message_ = "No call was recorded here";
  }

  void move_sideways(bool is_forward) {
    constexpr size_t columns = 16;
    if (place_.view == View::code) {
      place_.shift =
          is_forward ? place_.shift + columns : std::max(place_.shift, columns) - columns;
      return remake_windows();
    }
    if (!is_tree() || !window().entry().spot.function) return;
    auto node = static_cast<uint32_t>(window().entry().key);
    auto& [nodes, open] = tree();
    if (is_forward && nodes[node].has_children && !open.insert(node).second) {
      window().move(key::down);
      return;
    }
    const bool has_closed = !is_forward && open.erase(node) > 0 && nodes[node].has_children;
    if (!is_forward && !has_closed && nodes[node].depth > 1) node = nodes[node].parent;
    show_node(node);
  }

  void sort_otherwise() {
    if (place_.view != View::functions) return;
    constexpr int orders = static_cast<int>(SortKey::name) + 1;
    options_.sort = static_cast<SortKey>((static_cast<int>(options_.sort) + 1) % orders);
    remake_windows();
    window().jump_to(0);
  }

  void switch_event(bool is_forward) {
    const size_t count = whole_.profile().events.size();
    const size_t event = (options_.main_event() + (is_forward ? 1 : count - 1)) % count;
    options_.events = first_events_;
    std::erase(options_.events, event);
    options_.events.insert(options_.events.begin(), event);
    remake_for_other_costs();
  }

  void edit() {
    const Spot spot = with_line(analyses(), options_.main_event(), spot_at_cursor());
    if (!spot.file) {
      message_ = "There is no source line here";
    } else if (const SourceLines& source = analyses().source(spot.file);
               source.state() == SourceText::State::missing) {
      message_ = analyses().profile().files[spot.file].path + " was not found";
    } else {
      screen_.lend([&] { message_ = edit_at(source.path(), std::max(spot.line, 1U)); });
      remake_windows();
    }
  }

  // The source follows the assembly, and the other way round.
  void align_other_window() {
    const uint32_t line = window().entry().spot.line;
    if (windows_.size() < 2 || line == 0) return;
    windows_[1 - place_.focus].jump_to_best([&](auto& entry) { return entry.spot.line == line; });
  }

  // The rows that n visits: the matches in their order or, without a search, the costliest first.
  std::vector<size_t> stops() {
    const std::vector<Entry>& entries = window().entries();
    std::vector<size_t> rows;
    for (size_t row = 0; row < entries.size(); ++row) {
      const Entry& entry = entries[row];
      if (place_.search.empty() ? entry.weight > 0 : has_text(entry.text, place_.search))
        rows.push_back(row);
    }
    if (place_.search.empty())
      std::ranges::stable_sort(rows, std::greater<>(),
                               [&](size_t row) { return entries[row].weight; });
    return rows;
  }

  void step(bool is_forward) {
    const std::vector<size_t> rows = stops();
    if (rows.empty()) return;
    auto here = std::ranges::find(rows, window().row());
    const bool is_at_stop = here != rows.end();
    if (!is_at_stop && !place_.search.empty())
      here = std::ranges::lower_bound(rows, window().row());
    const auto index = static_cast<size_t>(here - rows.begin());
    window().jump_to(rows[(index + (!is_forward  ? rows.size() - 1
                                    : is_at_stop ? 1
                                                 : 0)) %
                          rows.size()]);
    align_other_window();
  }

  void type(Key pressed) {
    std::string& search = place_.search;
    if (pressed == key::enter) return end_search();
    if (pressed == key::escape || (pressed == key::backspace && search.empty())) {
      is_typing_ = false;
      search.clear();
    } else if (pressed == key::backspace) {
      auto end = search.end();
      utf8::prior(end, search.begin());
      search.erase(end, search.end());
    } else if (pressed >= ' ' && pressed < key::up) {
      utf8::append(pressed, std::back_inserter(search));
    }
    window().jump_to(search_start_);
    if (!search.empty() && !has_text(window().entry().text, search)) step(true);
  }

  void end_search() {
    constexpr size_t most_revealed = 20;
    is_typing_ = false;
    if (!is_tree() || place_.search.empty() || !window().entry().spot.function) return;
    const Profile& profile = analyses().profile();
    std::vector<bool> wanted;
    for (const Function& function : profile.functions) {
      const FunctionId id = profile.functions.id_of(function);
      wanted.push_back(has_text(function_label(profile, id, options_.show_symbols), place_.search));
    }
    if (const std::optional<uint32_t> node = tree().reveal(wanted, most_revealed)) show_node(*node);
  }

  InkedLine status() {
    if (!message_.empty()) return {{printable(message_), Ink::warm}};
    if (is_typing_ || !place_.search.empty()) {
      const size_t matches = place_.search.empty() ? 0 : stops().size();
      return {{"/" + printable(place_.search) + (is_typing_ ? "_" : "")},
              {fmt::format("  {} {}", with_commas(matches), matches == 1 ? "match" : "matches"),
               Ink::faint}};
    }
    const Event& event = analyses().profile().events[options_.main_event()];
    return {
        {printable(event.name), Ink::bold},
        {fmt::format(" ({}), {}", describe_accuracy(event), own_code_ ? "own code" : "all code")},
        {"   q quit  b back  / search  e event  o own code", Ink::faint}};
  }

  void say_at_once(const std::string& message) {
    screen_.draw(screen_.height() - 1, 0, screen_.width(), {{printable(message), Ink::warm}});
    screen_.show();
  }

  void draw_tabs() {
    constexpr size_t width_for_gaps = 83;
    const char* gap = screen_.width() >= width_for_gaps ? " " : "";
    size_t column = 0;
    for (size_t index = 0; index <= view_names.size() && column < screen_.width(); ++index) {
      const std::string label = index < view_names.size()
                                    ? fmt::format("{}{} {} ", gap, index + 1, view_names[index])
                                    : " ? Keys ";
      screen_.draw(0, column, std::min(label.size(), screen_.width() - column), {{label}},
                   static_cast<View>(index) == place_.view ? Emphasis::cursor : Emphasis::none);
      column += label.size();
    }
  }

  void draw() {
    constexpr size_t least_height = 6;
    constexpr size_t width_for_two = 130;
    screen_.wipe();
    if (screen_.height() < least_height) return say_at_once("The window is too small");
    draw_tabs();
    std::array<Box, 2> boxes;
    boxes.fill({1, 0, screen_.height() - 2, screen_.width()});
    if (windows_.size() == 2 && screen_.width() >= width_for_two) {
      boxes[0].width = screen_.width() * 11 / 20;
      boxes[1].left = boxes[0].width + 2;
      boxes[1].width -= boxes[1].left;
    } else if (windows_.size() == 2) {
      boxes[1].height /= 2;
      boxes[0].height -= boxes[1].height;
      boxes[1].top += boxes[0].height;
    }
    for (size_t index = 0; index < windows_.size(); ++index)
      windows_[index].draw(screen_, boxes[index], index == place_.focus, window().entry().spot);
    screen_.draw(screen_.height() - 1, 0, screen_.width(), status());
    screen_.show();
  }

  ViewOptions options_;
  const std::vector<size_t> first_events_ = options_.events;
  Analyses whole_;
  std::optional<Analyses> own_;
  bool own_code_;
  bool shows_assembly_ = true;

  Screen screen_;
  Place place_;
  std::vector<Place> history_;
  std::vector<Window> windows_;
  std::string message_;  // shown until the next key
  bool is_typing_ = false;
  size_t search_start_ = 0;
};

}  // namespace

void run_browser(Profile profile, ViewOptions options, bool starts_with_own_code) {
  options.limit = 0;
  Browser(std::move(profile), std::move(options), starts_with_own_code).run();
}

}  // namespace tally::browse

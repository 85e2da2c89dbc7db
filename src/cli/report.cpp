#include <unistd.h>

#include <algorithm>

#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "profile/run_files.h"
#include "views/branch_view.h"
#include "views/data_view.h"
#include "views/findings_view.h"
#include "views/graph_view.h"
#include "views/header.h"
#include "views/html/html_view.h"
#include "views/json_view.h"
#include "views/listing.h"
#include "views/progress.h"
#include "views/quickfix_view.h"
#include "views/table_view.h"
#include "views/tree_view.h"

namespace tally {
namespace {

const std::vector<std::string> report_formats = {"text", "json", "html",    "dot",
                                                 "svg",  "pdf",  "quickfix"};
const std::vector<std::string> sort_names = {"self", "inclusive", "calls", "name"};

class ReportCommand {
public:
  explicit ReportCommand(const Arguments& arguments) {
    options_.value("files", files_, "FILE...", "The profiles (default: the newest here)");
    options_.value("-o,--output", output_, "FILE",
                   "Where to write; the extension picks the format");
    options_.choice("--format", format_, report_formats, "The format (default: text)");
    options_.flag("--json", json_, "The same as --format json");
    add_view_options();
    add_graph_options();
    options_.parse(arguments);
    if (json_) format_ = "json";
    tree_ |= view_.bottom_up;
    settle_data_options();
    if (format_.empty()) format_ = format_of_path(output_, report_formats);
    if (format_ == "quickfix") settle_quickfix();
    check_result_path(output_, files_);
  }

  void run() {
    const Profile profile =
        reading_.load(files_, by_ == "line" || by_ == "file" || source_ || assembly_);
    check_spares_code(output_, profile);
    settle_view(profile);
    write_result(output_, render(profile));
  }

private:
  void add_view_options() {
    options_.flag("--findings", findings_, "Where to look, and why; a terminal gets it anyway");
    options_.choice("--by", by_, grouping_names(), "What a row of the table is");
    options_.flag("--tree", tree_, "Calling contexts or, without stacks, callers and callees");
    options_.flag("--bottom-up", view_.bottom_up, "The tree from each function up to its callers");
    options_.flag("--callers", callers_, "Each function between its callers and callees");
    options_.flag("--source", source_, "Source lines with their costs");
    options_.flag("--asm", assembly_, "Instructions with their costs");
    options_.flag("--branches", view_.show_branches, "Branches with their probabilities");
    options_.flag("--layout", layout_, "Types with their members, holes and cache lines");
    options_.value("--object", view_.objects, "GLOB",
                   "Only this data, with the lines that touch it");
    options_.value("--line", line_, "FILE:N", "Only the data that this line touches");
    options_.choice("--sort", sort_, sort_names, "The order of the rows");
    options_.value("-n,--limit", limit_, "N",
                   "How many rows, functions or files to show; 0 for all");
    options_.value("--function", function_globs_, "GLOB", "Show only these functions, in full");
    options_.value("--file", file_globs_, "GLOB", "Show only these source files, in full");
    options_.flag("--no-source", no_source_, "Leave source text and assembly out of a web page");
    options_.value("--context", view_.context, "N", "Lines around the costly ones (default 3)");
    options_.value("--width", width_, "N", "Columns to fit (default: the terminal's, or 120)");
    add_listing_options(options_, view_);
  }

  void add_graph_options() {
    options_.value("--node-count", limits_.node_count, "N",
                   "The most nodes in a graph (default 80)");
    options_.value("--node-fraction", limits_.node_fraction, "F",
                   "Drop nodes below this part of the total (default 0.005)");
    options_.value("--edge-fraction", limits_.edge_fraction, "F",
                   "Drop edges below this part of the total (default 0.001)");
  }

  void settle_data_options() {
    if (line_.empty() && view_.objects.empty()) return;
    if (by_.empty() && !layout_) by_ = view_.objects.empty() ? "data" : "field";
    if (!by_.empty() && by_ != "data" && by_ != "field")
      fail("--object and --line go with --by data, --by field or --layout");
    if (line_.empty()) return;
    const size_t colon = line_.rfind(':');
    const uint64_t number =
        colon != line_.npos ? parse_unsigned(line_.substr(colon + 1)).value_or(0) : 0;
    if (number == 0 || number > UINT32_MAX || colon == 0)
      fail("--line {}: give a file and a line, as in main.cpp:12", line_);
    view_.line = static_cast<uint32_t>(number);
    file_globs_ = {line_.substr(0, colon)};
  }

  void settle_quickfix() {
    if (by_.empty()) by_ = "line";
    if ((by_ != "line" && by_ != "function") || tree_ || callers_ || assembly_ ||
        view_.show_branches)
      fail("--format quickfix lists lines, or with --by function or --findings those");
  }

  bool writes_to_standard_output() const { return output_.empty() || output_ == "-"; }

  void settle_view(const Profile& profile) {
    if (writes_to_standard_output()) view_.terminal = Terminal::on(STDOUT_FILENO);
    view_.ownership = reading_.ownership();
    if (width_ != 0) view_.terminal.width = std::max<uint64_t>(width_, Terminal::narrowest);
    view_.events = reading_.events(profile);
    if (!by_.empty()) view_.by = enum_named<Grouping>(grouping_names(), by_);
    if (by_.empty() && source_ && format_ == "json") view_.by = Grouping::line;
    view_.sort = enum_named<SortKey>(sort_names, !sort_.empty()      ? sort_
                                                 : tree_ || callers_ ? "inclusive"
                                                                     : "self");
    if (options_.given("--limit")) view_.limit = limit_;
    view_.show_calls = tree_ || callers_;
    view_.show_instructions = assembly_;
    view_.functions = chosen_functions(profile, function_globs_, "--function");
    if (file_globs_.empty()) return;
    view_.files = files_matching(profile, file_globs_);
    if (std::ranges::count(view_.files, true) == 0)
      fail("{} {}: no source file in the profile matches", line_.empty() ? "--file" : "--line",
           file_globs_[0]);
  }

  std::string render(const Profile& profile) const {
    const Progress progress("writing the report");
    if (format_ == "json") return render_json(profile, view_);
    if (profile.events.empty()) fail("this profile has no events");
    if (format_ == "text") return render_text(profile);
    if (format_ == "quickfix")
      return (findings_ ? render_quickfix_findings : render_quickfix)(profile, view_);
    if (format_ == "html") {
      return render_html(profile,
                         {reading_.event_words(), view_.source_folders, view_.ownership, no_source_,
                          view_.att_syntax, view_.show_startup, view_.show_symbols});
    }
    const GraphOptions graph{
        view_.main_event(), limits_, {}, view_.show_startup, view_.show_symbols};
    return render_graph(profile, graph, format_);
  }

  std::string render_text(const Profile& profile) const {
    std::string views;
    const auto add = [&](bool is_wanted, auto render_view) {
      if (is_wanted) views += "\n" + render_view(profile, view_);
    };
    add(!by_.empty(), render_table);
    add(!by_.empty() && !view_.objects.empty(), render_data_lines);
    add(layout_, render_layouts);
    add(tree_, render_tree);
    add(callers_, render_callers);
    add(source_, render_source);
    add(assembly_, render_assembly);
    add(view_.show_branches, render_branches);
    const bool is_at_terminal = writes_to_standard_output() && isatty(STDOUT_FILENO) != 0;
    const bool leads = findings_ || (views.empty() && is_at_terminal && !view_.is_restricted());
    add(views.empty(), render_overview);
    const std::string findings = leads ? render_findings(profile, view_) : "";
    return render_header(profile, view_.events, view_.terminal) + (findings.empty() ? "" : "\n") +
           findings + views;
  }

  Options options_{"report", "Show where the costs in a profile are."};
  Reading reading_{options_};
  std::vector<std::string> files_;
  std::string output_;
  std::string format_;
  std::string by_;
  std::string sort_;
  std::string line_;
  std::vector<std::string> function_globs_;
  std::vector<std::string> file_globs_;
  uint64_t limit_ = 0;
  uint64_t width_ = 0;
  bool json_ = false;
  bool findings_ = false;
  bool layout_ = false;
  bool tree_ = false;
  bool callers_ = false;
  bool source_ = false;
  bool assembly_ = false;
  bool no_source_ = false;
  ViewOptions view_;
  GraphLimits limits_;
};

}  // namespace

int run_report(const Arguments& arguments) {
  ReportCommand(arguments).run();
  return 0;
}

}  // namespace tally

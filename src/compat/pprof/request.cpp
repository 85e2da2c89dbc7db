#include "compat/pprof/request.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "compat/scan_options.h"
#include "symbols/elf_file.h"

namespace tally {
namespace {

using Output = PprofRequest::Output;

struct PprofOption {
  const char* name;
  std::string_view value;  // its placeholder; empty for a flag
  std::string_view help;   // empty to leave it out of the help
  void (*apply)(PprofRequest&, const std::string& name, const std::string& value);
};

template <auto member, auto setting>
void set_member(PprofRequest& request, const std::string& /*name*/, const std::string& /*value*/) {
  request.*member = setting;
}

template <Output output>
constexpr auto set_output = set_member<&PprofRequest::output, output>;
template <Granularity granularity>
constexpr auto set_granularity = set_member<&PprofRequest::granularity, granularity>;

template <auto member>
void set_pattern(PprofRequest& request, const std::string& name, const std::string& value) {
  if (!value.empty()) (request.*member).emplace(name, value);
}

template <Output output>
void set_listing(PprofRequest& request, const std::string& name, const std::string& value) {
  request.output = output;
  request.routines.emplace(name, value);
}

void set_graph(PprofRequest& request, const std::string& name, const std::string& /*value*/) {
  request.output = Output::graph;
  request.graph_format = name;
}

void set_base(PprofRequest& request, const std::string& /*name*/, const std::string& value) {
  request.base = value;
}

void set_heap_event(PprofRequest& request, const std::string& name, const std::string& /*value*/) {
  request.heap_event = name == "inuse_space"     ? heap_event::leaked_bytes
                       : name == "inuse_objects" ? "live_blocks"
                       : name == "alloc_space"   ? heap_event::allocated_bytes
                                                 : heap_event::allocations;
}

template <auto member>
void set_limit(PprofRequest& request, const std::string& name, const std::string& value) {
  auto& limit = request.limits.*member;
  const char* end = value.data() + value.size();
  const auto parsed = std::from_chars(value.data(), end, limit);
  if (parsed.ec != std::errc() || parsed.ptr != end || !(static_cast<double>(limit) >= 0)) {
    fail("--{}={}: expected a number that is not negative", name, value);
  }
}

void refuse_viewer(PprofRequest& /*request*/, const std::string& name,
                   const std::string& /*value*/) {
  fail("--{}: tally opens no viewer; use --pdf, --svg, or 'tally report -o FILE.html'", name);
}

void accept_and_ignore(PprofRequest& /*request*/, const std::string&, const std::string&) {}

constexpr PprofOption pprof_options[] = {
    {"text", "", "A table of functions (the default)", set_output<Output::text>},
    {"list", "REGEX", "The source of matching functions", set_listing<Output::list>},
    {"disasm", "REGEX", "Their instructions", set_listing<Output::disasm>},
    {"collapsed", "", "Folded stacks, for flame graphs", set_output<Output::collapsed>},
    {"callgrind", "", "Callgrind's format", set_output<Output::callgrind>},
    {"dot", "", "The call graph, as Graphviz source", set_graph},
    {"pdf", "", "The call graph, as PDF", set_graph},
    {"svg", "", "The call graph, as SVG", set_graph},
    {"ps", "", "The call graph, as PostScript", set_graph},
    {"gif", "", "The call graph, as GIF", set_graph},
    {"functions", "", "A row or node for each function (the default)",
     set_granularity<Granularity::functions>},
    {"lines", "", "One for each source line", set_granularity<Granularity::lines>},
    {"addresses", "", "One for each address", set_granularity<Granularity::addresses>},
    {"files", "", "One for each source file", set_granularity<Granularity::files>},
    {"cum", "", "Sort by cumulative cost", set_member<&PprofRequest::sort_by_cumulative, true>},
    {"focus", "REGEX", "Keep only the stacks with a matching function",
     set_pattern<&PprofRequest::focus>},
    {"ignore", "REGEX", "Drop the stacks with a matching function",
     set_pattern<&PprofRequest::ignore>},
    {"base", "PROFILE", "Subtract this profile", set_base},
    {"drop_negative", "", "Leave out the stacks that cost more in the base",
     set_member<&PprofRequest::drop_negative, true>},
    {"inuse_space", "", "Of a heap: the megabytes in use (the default)", set_heap_event},
    {"inuse_objects", "", "The blocks in use", set_heap_event},
    {"alloc_space", "", "The megabytes allocated", set_heap_event},
    {"alloc_objects", "", "The blocks allocated", set_heap_event},
    {"show_bytes", "", "Bytes in place of megabytes", set_member<&PprofRequest::shows_bytes, true>},
    {"nodecount", "N", "Draw at most N nodes (default 80)", set_limit<&GraphLimits::node_count>},
    {"nodefraction", "F", "Hide nodes below this part of the total (default 0.005)",
     set_limit<&GraphLimits::node_fraction>},
    {"edgefraction", "F", "Hide edges below this part of the total (default 0.001)",
     set_limit<&GraphLimits::edge_fraction>},
    {"maxdegree", "N", "Draw at most N edges into or out of a node (default 8)",
     set_limit<&GraphLimits::max_degree>},
    {"help", "", "Print this help", set_output<Output::help>},
    {"version", "", "Print the version", set_output<Output::version>},
    {"top", "", "", set_output<Output::text>},
    {"no_strip_temp", "", "", accept_and_ignore},
    {"no-auto-signal-frm", "", "", accept_and_ignore},
    {"gv", "", "", refuse_viewer},
    {"evince", "", "", refuse_viewer},
    {"web", "", "", refuse_viewer},
    {"interactive", "", "", refuse_viewer},
};

constexpr int first_pprof_option = 256;  // above the letters of getopt

// The first of several operands is the program, unless it is plainly another profile.
void take_operands(std::vector<std::string> operands, PprofRequest& request) {
  if (operands.empty()) fail("no profile given (see 'tally pprof --help')");
  if (operands.size() > 1 && operands[0] != "-") {
    if (access(operands[0].c_str(), F_OK) != 0) {
      fail(
          "{}: no such program; name the binary that ran, or leave it out to use the path that "
          "the profile records",
          operands[0]);
    }
    if (ElfFile::try_open(operands[0])) {
      request.program = operands[0];
      operands.erase(operands.begin());
    }
  } else if (ElfFile::try_open(operands[0])) {
    fail("{}: this is a program; name its profile after it", operands[0]);
  }
  request.profiles = std::move(operands);
}

}  // namespace

PprofRequest parse_pprof_request(const std::vector<std::string>& arguments) {
  std::vector<option> names;
  for (const PprofOption& known : pprof_options) {
    names.push_back({known.name, known.value.empty() ? no_argument : required_argument, nullptr,
                     first_pprof_option + static_cast<int>(names.size())});
  }
  std::vector<std::string> words = arguments;
  for (std::string& word : words) {  // pprof also takes -text for --text
    if (word == "-h") word = "--help";
    if (word.size() > 2 && word[0] == '-' &&
        std::isalpha(static_cast<unsigned char>(word[1])) != 0) {
      word.insert(0, "-");
    }
  }
  PprofRequest request;
  std::vector<std::string> operands;
  for (const ScannedOption& given : scan_options("tally pprof", words, "", names)) {
    if (given.letter == ScannedOption::operand) {
      operands.push_back(given.value);
    } else {
      const PprofOption& known = pprof_options[given.letter - first_pprof_option];
      known.apply(request, known.name, given.value);
    }
    if (request.output == Output::help || request.output == Output::version) return request;
  }
  take_operands(std::move(operands), request);
  return request;
}

std::string pprof_help() {
  std::string text =
      "Show a profile as gperftools' pprof does.\n"
      "Usage: tally pprof [OPTIONS] [PROGRAM] PROFILE...\n\nOptions:\n";
  for (const PprofOption& known : pprof_options) {
    if (known.help.empty()) continue;
    const auto usage =
        fmt::format("--{}{}{}", known.name, known.value.empty() ? "" : "=", known.value);
    text += fmt::format("  {:<30}{}\n", usage, known.help);
  }
  return text;
}

}  // namespace tally

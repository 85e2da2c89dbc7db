#include "compat/gprof/gprof.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/text.h"
#include "compat/gprof/tables.h"
#include "compat/scan_options.h"
#include "symbols/demangle.h"

namespace tally {
namespace {

constexpr std::string_view gprof_help = R"(Print gprof's flat profile and call graph.
Usage: tally gprof [OPTION...] [PROGRAM [FILE...]]

The program is a.out and the file gmon.out, unless they are named. Several files are summed.

  -b, --brief                     Leave out the explanations
  -p, --flat-profile[=FUNCTION]   Print the flat profile, or only this function's row
  -q, --graph[=FUNCTION]          Print the call graph, or only this function and those below it
  -P, --no-flat-profile[=FUNCTION]  Leave out the flat profile, or this function's row
  -Q, --no-graph[=FUNCTION]       Leave out the call graph, or this function's entry
  -z, --display-unused-functions  Also list functions with no time and no calls
  -s, --sum                       Write the sum of the files to gmon.sum
      --no-demangle               Show symbols as the linker knows them
  -v, --version                   Print the version
)";

struct TableChoice {
  bool is_asked = false;
  bool is_refused = false;
  std::vector<std::string> only;
  std::vector<std::string> except;

  void take(bool includes, const std::string& function) {
    if (!function.empty()) (includes ? only : except).push_back(function);
    (includes || !function.empty() ? is_asked : is_refused) = true;
  }
};

struct GprofRequest {
  std::vector<std::string> files;  // the program first
  TableChoice flat;
  TableChoice graph;
  bool is_brief = false;
  bool shows_unused = false;
  bool sums = false;
  bool demangles = true;
  std::string answer;  // to --help or --version

  bool prints(const TableChoice& table) const {
    return !table.is_refused && (table.is_asked || !(flat.is_asked || graph.is_asked || sums));
  }
};

GprofRequest gprof_request(const std::vector<std::string>& arguments) {
  enum LongOnly : uint16_t { demangle_names = 256, keep_symbols };
  const std::vector<option> long_names = {{"brief", no_argument, nullptr, 'b'},
                                          {"flat-profile", optional_argument, nullptr, 'p'},
                                          {"no-flat-profile", optional_argument, nullptr, 'P'},
                                          {"graph", optional_argument, nullptr, 'q'},
                                          {"no-graph", optional_argument, nullptr, 'Q'},
                                          {"display-unused-functions", no_argument, nullptr, 'z'},
                                          {"sum", no_argument, nullptr, 's'},
                                          {"demangle", optional_argument, nullptr, demangle_names},
                                          {"no-demangle", no_argument, nullptr, keep_symbols},
                                          {"version", no_argument, nullptr, 'v'},
                                          {"help", no_argument, nullptr, 'h'}};
  GprofRequest request;
  for (auto& [letter, value] :
       scan_options("tally gprof", arguments, "bp::P::q::Q::zsvh", long_names)) {
    request.is_brief |= letter == 'b';
    request.shows_unused |= letter == 'z';
    request.sums |= letter == 's';
    if (letter == 'p' || letter == 'P') request.flat.take(letter == 'p', value);
    if (letter == 'q' || letter == 'Q') request.graph.take(letter == 'q', value);
    if (letter >= demangle_names) request.demangles = letter == demangle_names;
    if (letter == 'v') request.answer = fmt::format("gprof (tally) {}\n", version());
    if (letter == 'h') request.answer = gprof_help;
    if (letter == ScannedOption::operand) request.files.push_back(value);
  }
  if (request.files.empty()) request.files.emplace_back("a.out");
  if (request.files.size() == 1) request.files.emplace_back("gmon.out");
  return request;
}

std::string gprof_name(const GmonProgram& program, uint64_t address, bool demangles) {
  const CodeSpan* span = program.functions().find(address);
  if (span == nullptr || span->symbol.empty()) {
    return printable(fmt::format("{}+{:#x}", base_name(program.binary()->path()), address));
  }
  const std::string name = demangles ? demangle(span->symbol) : std::string(span->symbol);
  return printable(span->kind == CodeSpan::Kind::plt_stub ? name + "@plt" : name);
}

GprofData gprof_data(const GmonProgram& program, const GmonData& sum, const GprofRequest& request) {
  std::vector<GmonSamples> samples = program.samples(sum);
  // Like gprof, leave out the cost of counting.
  std::erase_if(samples, [&](const GmonSamples& share) {
    const CodeSpan* span = program.functions().find(share.function);
    return span != nullptr && (span->symbol == "mcount" || span->symbol == "_mcount" ||
                               span->symbol == "__mcount_internal");
  });
  GprofData data{TimeGraph(samples, program.calls(sum))};
  for (const CodeSpan& span : program.functions().spans()) {
    if (request.shows_unused && span.kind == CodeSpan::Kind::function)
      data.graph.node_at(span.entry);
  }
  for (const TimeGraph::Node& node : data.graph.nodes) {
    data.names.push_back(node.members.empty() ? gprof_name(program, node.address, request.demangles)
                                              : "");
  }
  for (const GmonSamples& share : samples) data.samples += share.samples;
  data.samples_per_second = sum.samples_per_second != 0 ? sum.samples_per_second : 100;
  for (const auto& [range, bins] : sum.histograms) {
    data.bytes_per_bin = (range.high - range.low + range.bins / 2) / range.bins;
  }
  return data;
}

std::vector<size_t> nodes_named(const GprofData& data, const std::vector<std::string>& functions) {
  std::vector<size_t> nodes;
  for (const std::string& function : functions) {
    const size_t before = nodes.size();
    for (size_t id = 0; id < data.names.size(); ++id) {
      const std::string& name = data.names[id];
      if (name == function || name.starts_with(function + '(') || name == demangle(function)) {
        nodes.push_back(id);
      }
    }
    if (nodes.size() == before) warn("{}: no function of this name ran", function);
  }
  return nodes;
}

std::vector<bool> shown_nodes(const GprofData& data, const TableChoice& table, bool with_callees) {
  std::vector<bool> is_shown(data.names.size(), table.only.empty());
  for (std::vector<size_t> pending = nodes_named(data, table.only); !pending.empty();) {
    const size_t id = pending.back();
    pending.pop_back();
    if (is_shown[id]) continue;
    is_shown[id] = true;
    if (!with_callees) continue;
    pending.push_back(data.graph.whole_of(id));
    for (const size_t edge : data.graph.nodes[id].arcs_out) {
      pending.push_back(data.graph.edges[edge].callee);
    }
  }
  for (const size_t id : nodes_named(data, table.except)) is_shown[id] = false;
  return is_shown;
}

}  // namespace

int gprof_main(const std::vector<std::string>& arguments) {
  const GprofRequest request = gprof_request(arguments);
  if (!request.answer.empty()) {
    write_output("-", request.answer);
    return 0;
  }
  const GmonProgram program(request.files.front());
  GmonData sum;
  for (auto path = request.files.begin() + 1; path != request.files.end(); ++path) {
    const GmonData more = decode_gmon(*path, read_file(*path));
    program.check(*path, more);
    add_gmon(sum, *path, more);
  }
  if (request.sums) write_file("gmon.sum", encode_gmon(sum));

  const GprofData data = gprof_data(program, sum, request);
  const auto options_for = [&](const TableChoice& table, bool with_callees) {
    return GprofTableOptions{shown_nodes(data, table, with_callees), request.shows_unused,
                             !request.is_brief};
  };
  std::string text;
  if (request.prints(request.flat))
    text = gprof_flat_profile(data, options_for(request.flat, false));
  if (request.prints(request.graph)) {
    if (sum.arcs.empty()) warn("no calls were counted; compile the sources with -pg");
    text += (text.empty() ? "" : "\f\n") + gprof_call_graph(data, options_for(request.graph, true));
  }
  write_output("-", text);
  return 0;
}

}  // namespace tally

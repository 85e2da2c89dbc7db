#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/pruned_graph.h"
#include "compat/pprof/pattern.h"

namespace tally {

// What one row of a table, or one node of a graph, stands for.
enum class Granularity : uint8_t { functions, lines, addresses, files };

// What the words after "pprof" ask for.
struct PprofRequest {
  enum class Output : uint8_t { text, list, disasm, collapsed, callgrind, graph, help, version };

  Output output = Output::text;
  std::string graph_format;
  std::optional<FunctionPattern> routines;  // for --list and --disasm
  Granularity granularity = Granularity::functions;
  bool sort_by_cumulative = false;
  bool drop_negative = false;
  std::string heap_event;  // empty for the usual one
  bool shows_bytes = false;
  std::optional<FunctionPattern> focus;
  std::optional<FunctionPattern> ignore;
  GraphLimits limits;
  std::string base;
  std::string program;  // may be empty
  std::vector<std::string> profiles;
};

// Throws for a mistake.
PprofRequest parse_pprof_request(const std::vector<std::string>& arguments);

std::string pprof_help();

}  // namespace tally

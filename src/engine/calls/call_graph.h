#pragma once

// The functions and arcs that the process has met. Creating one needs the EngineLock; reading one
// by its slot does not.

#include "engine/support/session_link.h"

namespace tally::engine {

struct FunctionInfo {
  uint64_t entry = 0;
  uint8_t flags = 0;  // of its CodePart
  bool is_plt = false;
  const heap::Hook* hook = nullptr;  // such a function is never inlined

  // Translated code never enters such a function by itself.
  bool needs_engine() const { return flags != 0 || is_plt; }
};

struct ArcInfo {
  uint64_t site = 0;
  uint64_t return_address = 0;
  Slot function = 0;
  recording::CodeRole caller = {};  // only if accesses are charged to data
};

// These count nothing. They also stand in for the others once the tables are full.
constexpr Slot no_function = recording::areas::depths.start;
constexpr Slot no_arc = recording::areas::arcs.start;

void start_call_graph();
void keep_call_graph(Archive& archive);

// The function around an address. Where none is known, one starts there.
Slot function_at(uint64_t address);
const FunctionInfo& function_info(Slot function);

// `site` is 0 if nothing called; `return_address` is 0 unless the site is a call instruction.
Slot arc_from(uint64_t site, uint64_t return_address, Slot function);
const ArcInfo& arc_info(Slot arc);
inline const FunctionInfo& callee_info(Slot arc) { return function_info(arc_info(arc).function); }
// A slot of ArcCosts that is no arc; `no_arc` if there is no room.
Slot new_cost_slot();

}  // namespace tally::engine

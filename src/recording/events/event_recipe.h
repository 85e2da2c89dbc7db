#pragma once

// Event names, for tally and for the PAPI library that runs inside the user's process.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recording/events/counter_code.h"

namespace tally {

struct EventTerm {
  CounterCode code;
  int64_t weight = 1;
};

// An event is a weighted sum of counters. All but some of PAPI's presets have just one.
struct EventRecipe {
  std::string spelling;           // as the user wrote it
  std::string name;               // as a profile has it: "page_faults", "cpu_time"
  std::vector<EventTerm> terms;   // none for a preset that has no meaning on this processor
  std::string_view simulated_as;  // the events of `tally sim` that answer the same question
  bool mode_is_chosen = false;    // the name asks for user or kernel mode
  bool names_its_cores = false;   // as "cpu_atom/cycles/" does, so that other cores add nothing
  std::vector<uint32_t> lacking_cores;  // the types of the PMUs that turned out not to have it
  // How closely a sample must fit the instruction, from 0 to 3, or as closely as it can.
  uint8_t precision = 0;
  bool wants_best_precision = false;

  bool is_time() const;
  bool is_software() const;
  bool happens_only_in_kernel() const;
  // Combines one count per term. It is never negative.
  uint64_t value_of(std::span<const uint64_t> counts) const;
};

// Knows perf's generic names, PAPI's presets, rNNNN, PMU/EVENT/, tracepoints and libpfm4's names,
// each with an optional :u, :k or :uk, and :p, :pp, :ppp or :P.
std::optional<EventRecipe> find_event_recipe(std::string_view spelling);

std::vector<std::string> generic_event_names();
std::vector<std::string> preset_event_names();
// What sysfs and libpfm4 list for this processor.
std::vector<std::string> native_event_names();

}  // namespace tally

// The targets for text that is not a profile.

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/memory_map.h"
#include "symbols/perf_map.h"
#include "targets.h"
#include "toolchain/assembler/add_counters.h"

namespace tally::fuzz {

void assembly(std::string_view input) { add_counters(input); }

// Each input is both a /proc/PID/maps and a perf map.
void memory_maps(std::string_view input) {
  for (const std::string_view line : split(input, '\n')) parse_mapping(line);
  Profile profile;
  const ModuleId module = profile.modules.add({"[generated]"});
  for (const uint64_t address : {0x0UL, 0x1000UL, 0x1010UL, 0x7f0000001000UL, UINT64_MAX}) {
    profile.locations.add({module, address});
  }
  PerfMap map;
  map.add_lines(input);
  map.function_at(0x1000, 0);
  name_generated_code(profile, module, map);
  check_valid(profile);
}

void names(std::string_view input) {
  demangle(input);
  short_name(input);
  shorten(input);
}

}  // namespace tally::fuzz

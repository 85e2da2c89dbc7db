#pragma once

// What libprofiler adds to gperftools' CPU profile, in ways that other readers pass over.
//
// The file is machine words: the header {0, 3, 0, microseconds per sample, 0}, then records
// {count, depth, addresses from the innermost}, then {0, 1, 0}. Text follows, with the lines of
// /proc/self/maps.

#include <cstdint>
#include <string_view>

namespace tally::cpu_profile {

// The outermost address of a stack that did not reach its root.
constexpr uint64_t cut_stack_address = 0x7fff'ffff'ffff'ffff;

// The starts of lines of the text.
constexpr std::string_view build_id_line = "# build-id ";      // START-END, a space, and the id
constexpr std::string_view interrupts_line = "# interrupts ";  // how many samples were really taken
constexpr std::string_view wall_time_line = "# wall-time";

}  // namespace tally::cpu_profile

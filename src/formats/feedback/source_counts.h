#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/feedback/targets.h"

namespace tally {

// A place in a function as compilers name it, so that edits above the function do not move it.
struct SourceOffset {
  uint32_t lines = 0;  // from the function's declaration, modulo 2^16
  uint32_t discriminator = 0;
  auto operator<=>(const SourceOffset&) const = default;
};

struct OffsetCount {
  uint64_t count = 0;
  std::map<std::string, uint64_t> callees;
};

// The counts of a function's own code, or of one inlined copy.
struct Instance {
  uint64_t entries = 0;  // unknown for an inlined copy
  std::map<SourceOffset, OffsetCount> body;
  std::map<std::pair<SourceOffset, std::string>, Instance> inlined;

  uint64_t total() const;
  void add(const Instance& other);
};

// By symbol, without the suffixes of the compiler's clones.
using SourceCounts = std::map<std::string, Instance>;

struct Discriminator {
  uint32_t base = 0;
  uint32_t copies = 1;  // how many times the source ran for each run of the instruction
};
using DecodeDiscriminator = Discriminator (*)(uint32_t);

// Throws unless the profile has exact instruction counts, and lines for the targets.
SourceCounts source_counts(const Profile& profile, const std::vector<Target>& targets,
                           DecodeDiscriminator decode);

// Adds a count of 0 for the rest of each function that ran. Only the binary knows those lines.
void add_unexecuted_lines(SourceCounts& counts, const std::vector<Target>& targets,
                          DecodeDiscriminator decode);

// As if nothing had been inlined: each copy becomes a call, and adds to its function's own counts.
SourceCounts without_inlining(const SourceCounts& counts);

}  // namespace tally

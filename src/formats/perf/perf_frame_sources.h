#pragma once

#include <list>
#include <map>
#include <span>
#include <vector>

#include "formats/perf/perf_script_lines.h"
#include "formats/stacks/stack_importer.h"

namespace tally {

// Finds source lines for frames that `perf script` printed without. The text has no build ids, so a
// frame gets a line only if the binary has a function of that name at that very place.
class PerfFrameSources {
public:
  // A frame of the binary, last, and those that were inlined into it.
  using Place = std::span<const PerfFrameLine>;

  void want(Place place, bool is_caller);
  // Returns whether any line was found. `binary` stands in for its namesake, and may be empty.
  bool look_up(const std::string& binary);
  // As StackImporter takes them; empty if unknown.
  std::span<const StackImporter::Line> lines_of(Place place, bool is_caller) const;

private:
  struct Printed {
    uint64_t address = 0;
    std::optional<uint64_t> offset;
    std::string_view symbol;
    bool is_caller = false;
    auto operator<=>(const Printed&) const = default;
  };
  using Frames = std::map<Printed, std::vector<StackImporter::Line>>;

  static Printed key_of(Place place, bool is_caller);
  bool look_up(const std::string& path, Frames& frames);

  std::map<std::string_view, Frames> modules_;
  std::list<Profile> descriptions_;  // they own the lines' texts
};

}  // namespace tally

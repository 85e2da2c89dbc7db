#include "symbols/module_symbolizer.h"

#include <algorithm>

#include "base/error.h"
#include "symbols/debug_file.h"
#include "symbols/dwarf/cached_units.h"
#include "symbols/go_tables.h"
#include "symbols/line_counts.h"
#include "symbols/ranges.h"
#include "symbols/source_files.h"
#include "symbols/unit_symbolizer.h"

namespace tally {
namespace {

class UnitPass {
public:
  UnitPass(ProfileBuilder& builder, const ModuleJob& job, FunctionRows& functions,
           dwarf::Units& source, const WarningHandler& complain)
      : builder_(builder),
        profile_(builder.profile()),
        job_(job),
        functions_(functions),
        complain_(complain),
        source_(source),
        lines_(profile_, job.module, *job.binary, functions.map()) {}

  void run() {
    ranges_ = source_.ranges(dwarf::Units::Extent::indexed);
    if (!sort_into_units() || job_.include_unexecuted_units) {
      try {
        ranges_ = source_.ranges(dwarf::Units::Extent::all);
      } catch (const Error& error) {
        complain_(error.what());
      }
      sort_into_units();
    }
    // The last unit comes first, so that a compressed section knows at once how much is needed.
    for (auto unit = units_.rbegin(); unit != units_.rend(); ++unit)
      read_unit(unit->first, unit->second);
    if (job_.include_unexecuted_units && lines_.can_count() && has_sources()) read_other_units();
    lines_.finish();
  }

private:
  // Returns whether every location that could have a unit has one.
  bool sort_into_units() {
    units_.clear();
    bool is_complete = true;
    const dwarf::UnitRange* range = nullptr;
    std::vector<LocationId>* locations = nullptr;
    for (const LocationId id : job_.locations) {
      const uint64_t address = profile_.locations[id].address;
      if (range == nullptr || !range->code.contains(address)) {
        range = row_holding(ranges_, address);
        locations = range != nullptr ? &units_[range->unit] : nullptr;
      }
      if (locations != nullptr) {
        locations->push_back(id);
      } else if (is_complete) {
        const CodeSpan* span = functions_.map().find(address);
        is_complete = span != nullptr && span->kind == CodeSpan::Kind::plt_stub;
      }
    }
    return is_complete;
  }

  void read_unit(uint64_t offset, std::span<const LocationId> locations) {
    try {
      UnitSymbolizer unit(builder_, functions_, source_.read_unit(offset));
      for (const LocationId id : locations) unit.symbolize(profile_.locations[id]);
      if (lines_.can_count()) lines_.count_unit(unit.code(), unit.line_parts(ranges_, offset));
    } catch (const Error& error) {
      complain_(error.what());
    }
  }

  // Nobody wants the coverage of a system library that happens to have debug information.
  bool has_sources() const {
    return std::ranges::any_of(profile_.functions, [&](const Function& function) {
      return function.module == job_.module && function.file &&
             (profile_.files[function.file].hash != 0 ||
              hash_source_file(profile_.files[function.file].path) != 0);
    });
  }

  void read_other_units() {
    for (const dwarf::UnitRange& range : ranges_) {
      if (units_.try_emplace(range.unit).second) read_unit(range.unit, {});
    }
  }

  ProfileBuilder& builder_;
  Profile& profile_;
  const ModuleJob& job_;
  FunctionRows& functions_;
  const WarningHandler& complain_;
  dwarf::Units& source_;
  std::vector<dwarf::UnitRange> ranges_;
  std::map<uint64_t, std::vector<LocationId>> units_;
  LineCounter lines_;
};

void add_source_positions(ProfileBuilder& builder, const ModuleJob& job, FunctionRows& functions) {
  const ElfFile& file = job.debug_file != nullptr ? *job.debug_file : *job.binary;
  bool has_complained = false;
  const WarningHandler complain = [&](const std::string& why) {
    if (std::exchange(has_complained, true)) return;
    job.warn(fmt::format(
        "{}: unreadable debug information ({}); some lines and inlined functions are missing",
        file.path(), why));
  };
  try {
    const std::unique_ptr<dwarf::Units> units =
        has_dwarf(file) ? dwarf::open_dwarf(file, job.binary->path(), complain)
                        : open_go_lines(*job.binary);
    if (units) UnitPass(builder, job, functions, *units, complain).run();
  } catch (const Error& error) {
    complain(error.what());
  }
}

// The lines of a function also count the runs of those that were folded into it. With only a debug
// file, the instructions that tell a line's parts apart are missing.
void doubt_line_counts(Profile& profile, size_t first_row, bool had_code) {
  for (LineCount& line : std::span(profile.line_counts).subspan(first_row)) {
    const bool is_doubtful = !had_code || !profile.functions[line.function].aliases.empty();
    if (is_doubtful && line.count > 0) line.kind = CountKind::estimated;
  }
}

void add_remaining_functions(Profile& profile, const ModuleJob& job, FunctionRows& functions) {
  AddressRange last_code;
  FunctionId last_function;
  for (const LocationId id : job.locations) {
    Location& location = profile.locations[id];
    if (location.function) continue;
    if (!last_code.contains(location.address)) {
      const CodeSpan function = functions.function_around(location.address);
      last_code = function.code;
      last_function = functions.add(function);
    }
    location.function = last_function;
  }
}

}  // namespace

void symbolize_module(ProfileBuilder& builder, const ModuleJob& job) {
  FunctionMap map;
  if (job.binary != nullptr) {
    try {
      map = FunctionMap(*job.binary, job.debug_file);
    } catch (const Error& error) {
      job.warn(fmt::format("{}; its functions are shown by address", error.what()));
    }
  }
  FunctionRows functions(builder.profile(), job.module, map);
  if (job.binary != nullptr && job.wants_lines) {
    const size_t first_row = builder.profile().line_counts.size();
    add_source_positions(builder, job, functions);
    doubt_line_counts(builder.profile(), first_row, has_code(*job.binary));
  }
  add_remaining_functions(builder.profile(), job, functions);
}

}  // namespace tally

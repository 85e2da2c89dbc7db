#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/profile_builder.h"

namespace tally {

// The new id of each row of a table.
template <typename Row>
struct IdMap {
  std::vector<Id<Row>> ids;
  Id<Row> operator()(Id<Row> old) const { return old ? ids[old.index] : old; }
};

// Which parts of a profile to append.
struct AppendedParts {
  std::vector<std::optional<size_t>> columns;  // for each of its events, the column that gets it
  bool threads = true;                         // and processes and timed samples
  bool call_counts = true;
  bool branches = true;
  bool line_counts = true;
};

// Adds whole profiles to one that starts with only its events, so that equal code is shared and
// costs add up. It leaves rank spreads to its caller.
class Appender {
public:
  explicit Appender(Profile& target) : target_(target), builder_(target) {}

  // Returns what became of the source's functions.
  const IdMap<Function>& append(const Profile& source, const AppendedParts& parts);

private:
  void append_runs(const Profile& source, bool with_threads);
  void append_code(const Profile& source);
  void append_costs(const Profile& source, const AppendedParts& parts);
  void append_counts(const Profile& source, const AppendedParts& parts);
  void append_benchmarks(const Profile& source, const AppendedParts& parts);
  void append_data(const Profile& source, const AppendedParts& parts);
  ModuleId add_module(const Module& module);
  FunctionId add_function(Function function, bool match_by_symbol);

  Profile& target_;
  ProfileBuilder builder_;
  std::unordered_map<std::string, ModuleId> modules_by_build_;
  std::unordered_map<uint32_t, std::unordered_map<uint64_t, FunctionId>> functions_by_entry_;
  std::unordered_multimap<std::string, FunctionId> placed_functions_by_symbol_;

  IdMap<Thread> threads_;
  IdMap<Module> modules_;
  IdMap<SourceFile> files_;
  IdMap<Function> functions_;
  IdMap<Position> positions_;
  IdMap<Location> locations_;
  IdMap<StackNode> stacks_;
  IdMap<Region> regions_;
  IdMap<LockWait> lock_waits_;
};

// False for a profile that knows only the source, such as gcov's.
bool has_function_addresses(const Profile& profile);

}  // namespace tally

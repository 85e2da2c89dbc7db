#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile_builder.h"

namespace tally {

// What the readers of stacks share. Set the profile's events before the first add().
class StackImporter {
public:
  // A frame of source code, of which a location has several if some are inlined.
  struct Line {
    std::string_view name;  // mangled or not
    std::string_view symbol = {};
    std::string_view file = {};
    uint32_t line = 0;
    uint32_t first_line = 0;  // of the function
  };

  // `name` is for messages.
  StackImporter(std::string_view name, std::string collector);

  Profile& profile() { return profile_; }
  ProfileBuilder& builder() { return builder_; }

  // `lines` starts with the function of the binary, and ends with the innermost inlined one.
  LocationId location(ModuleId module, uint64_t address, std::span<const Line> lines);
  ThreadId thread(uint32_t pid, uint32_t tid, std::string_view name);

  // `frames` starts with the innermost, and may be empty. Returns the row of the stack costs.
  uint32_t add(std::span<const LocationId> frames, std::span<const uint64_t> values,
               ThreadId thread = {});

  void note(std::string text);
  Profile finish() { return std::move(profile_); }

private:
  std::string_view name_;
  Profile profile_;
  ProfileBuilder builder_{profile_};
  std::vector<uint64_t> totals_;
  std::map<uint32_t, ProcessId> processes_;
  std::map<std::pair<uint32_t, uint32_t>, ThreadId> threads_;
};

// "cpu_time" for the names that other tools give it, and otherwise the name in snake case.
std::string imported_event_name(std::string_view name);

}  // namespace tally

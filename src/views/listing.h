#pragma once

// What the source and assembly views share.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "symbols/source_files.h"
#include "views/disassembly.h"
#include "views/text_table.h"
#include "views/view_options.h"

namespace tally {

// A source file as it is now, in lines with their tabs expanded.
class SourceLines {
public:
  SourceLines(const SourceFile& file, const std::vector<std::string>& folders);

  SourceText::State state() const { return state_; }
  const std::string& path() const { return path_; }  // where it was found
  size_t size() const { return lines_.size(); }
  // Counts from 1; empty past the end.
  std::string_view line(size_t number) const;

private:
  SourceText::State state_;
  std::string path_;
  std::vector<std::string> lines_;
};

// Which rows to show: the `most` heaviest, and `context` rows on both sides of each.
std::vector<bool> excerpt(const std::vector<uint64_t>& weights, size_t most, size_t context);

// The first columns of a listing: the main event's self cost and share, its cost with the calls
// made there, and the other events. Zeros are left blank.
std::vector<TextTable::Column> cost_columns(const Profile& profile, const ViewOptions& options);
std::vector<TextTable::Cell> listing_cells(const Profile& profile, const ViewOptions& options,
                                           std::span<const uint64_t> self,
                                           std::span<const uint64_t> inclusive,
                                           std::span<const uint64_t> totals);

// The instruction, and then how often it was taken or what it called.
std::string text_with_outcome(const Profile& profile, const ListedInstruction& instruction,
                              bool whole_names);

std::string render_source(const Profile& profile, const ViewOptions& options);
std::string render_assembly(const Profile& profile, const ViewOptions& options);

}  // namespace tally

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/ownership.h"
#include "cli/options.h"
#include "formats/formats.h"
#include "profile/profile.h"
#include "views/view_options.h"

namespace tally {

// What the reading commands share: the options that say which part of a profile to look at.
class Reading {
public:
  // A command that gives --focus a meaning of its own passes false.
  explicit Reading(Options& options, bool has_focus = true);

  // The selected part of the merged files or, with none, of the newest profile here.
  // `shows_lines` is as in CodeSelection.
  Profile load(std::vector<std::string> paths, bool shows_lines = false) const;
  // The same, but benchmarks keep the costs of all their iterations.
  Profile load_unscaled(std::vector<std::string> paths, bool shows_lines = false) const;

  // The events to show, the main one first.
  std::vector<size_t> events(const Profile& profile) const;
  const std::vector<std::string>& event_words() const { return events_; }
  const std::string& binary() const { return load_.binary; }
  const OwnershipRules& ownership() const { return ownership_; }
  // Whether --own-code was given, which load() then does not apply.
  bool leave_own_code_to_caller() { return std::exchange(own_code_, false); }

private:
  void remap_paths(Profile& profile) const;
  void select_benchmarks(Profile& profile) const;
  void select_threads(Profile& profile) const;
  void select_code(Profile& profile, bool shows_lines) const;

  LoadOptions load_;
  OwnershipRules ownership_;
  std::vector<std::string> events_;
  std::vector<std::string> focus_;
  std::vector<std::string> ignore_;
  std::vector<std::string> path_maps_;
  std::vector<std::string> benchmarks_;
  std::string process_;
  std::string thread_;
  bool inlines_ = false;
  bool own_code_ = false;
};

// Where sources are, and how names and instructions are written.
void add_listing_options(Options& options, ViewOptions& view);

// As functions_matching, but it throws for a glob that matches nothing, naming the option.
std::vector<bool> chosen_functions(const Profile& profile, const std::vector<std::string>& globs,
                                   std::string_view option, bool may_be_inlined = false);

// The format that an output path's extension stands for, if it is one of `formats`; else the first.
std::string format_of_path(std::string_view path, const std::vector<std::string>& formats);

// Writes the result. A binary one is kept from a terminal.
void write_result(const std::string& path, std::string_view bytes);
// Throws now what write_result would throw for want of permission, or if `path` is an input.
void check_result_path(const std::string& path, const std::vector<std::string>& inputs);

}  // namespace tally

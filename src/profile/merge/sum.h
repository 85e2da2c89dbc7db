#pragma once

#include <memory>
#include <optional>
#include <string>

#include "profile/merge/appender.h"
#include "profile/merge/ranks.h"
#include "profile/sum_limit.h"

namespace tally {

// The running sum of profiles that have the same events.
class ProfileSum {
public:
  ProfileSum(std::string name, Profile first)
      : name_(std::move(name)), profile_(std::move(first)) {}

  // That of the first input.
  const std::string& name() const { return name_; }
  bool has_events_of(const Profile& profile) const;
  // Why adding the profile would give wrong numbers.
  std::optional<std::string> different_data(const Profile& profile) const;
  std::optional<std::string> different_setting(const Profile& profile) const;

  // Gives whichever of the two has only whole samples the events of the other.
  void match_fractions(const std::string& name, Profile& profile);

  // Throws if a sum would be too large.
  void add(const std::string& name, const Profile& profile);
  Profile finish();

private:
  void start_again();
  void append(const Profile& profile);

  std::string name_;
  Profile profile_;
  std::unique_ptr<Appender> appender_;  // none while there is one input
  RankSpreads spreads_;
  std::optional<SumLimit> limit_;  // none until it is needed
  bool keeps_threads_ = true;
  bool lost_threads_ = false;
};

}  // namespace tally

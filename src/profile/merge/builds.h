#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Remembers the builds of the profiles that it is shown, to tell when another one differs.
class BuildCheck {
public:
  // Returns how the profile's build differs from those before it.
  std::optional<std::string> difference(const Profile& profile) const;
  void remember(const Profile& profile);

private:
  struct Build {
    std::string path;
    std::string id;
  };

  std::optional<std::string> rebuilt_module(const Profile& profile) const;
  std::optional<std::string> other_program(const Profile& profile) const;
  std::optional<std::string> moved_function(const Profile& profile) const;
  std::optional<std::string> edited_source(const Profile& profile) const;

  std::map<std::string, std::vector<Build>> builds_by_name_;
  // The evidence that is left without a build id.
  std::map<std::pair<std::string, uint64_t>, Function> functions_by_place_;
  std::map<std::string, uint64_t> source_hashes_;
};

}  // namespace tally

#include "collect/sample/past_run.h"

#include <fmt/core.h>

#include <cstdlib>

namespace tally {

std::string path_in_build_id_cache(const std::string& build_id, std::string_view kind) {
  const char* chosen = std::getenv("PERF_BUILDID_DIR");
  const char* home = std::getenv("HOME");
  if (build_id.size() < 4 || (chosen == nullptr && home == nullptr)) return {};
  return fmt::format("{}/.build-id/{}/{}/{}",
                     chosen != nullptr ? chosen : std::string(home) + "/.debug",
                     build_id.substr(0, 2), build_id.substr(2), kind);
}

}  // namespace tally

#include "collect/sample/generated_code.h"

#include <algorithm>
#include <chrono>

#include "collect/clock.h"
#include "collect/perf/proc_files.h"

namespace tally {

GeneratedCode::Follower& GeneratedCode::follower_of(pid_t process) {
  if (const auto known = followers_.find(process); known != followers_.end()) return known->second;
  const std::optional<ProcessStatus> status = status_of(process);
  const PerfMapFile file(process, status ? status->start_date : start_date_);
  return followers_.emplace(process, Follower{file}).first->second;
}

void GeneratedCode::read_more(Follower& follower) {
  constexpr int64_t file_time_lag = 10'000'000;
  follower.first_new_line = follower.file.map().line_count();
  follower.read_at = monotonic_time();
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::optional<int64_t> written = follower.file.read_more(false);
  if (!written) return;
  follows_a_map_ = true;
  follower.written_until = follower.read_at - (now.count() - *written) + file_time_lag;
}

LocationId GeneratedCode::location_of(ModuleId module, pid_t process, uint64_t address,
                                      uint64_t time) {
  Follower& follower = follower_of(process);
  if (time >= follower.read_at) read_more(follower);
  const size_t first_in_doubt = time < follower.written_until ? follower.first_new_line : SIZE_MAX;
  if (std::optional<Function> function = follower.file.map().function_at(address, first_in_doubt)) {
    function->module = module;
    return builder_.location({module, address, builder_.function(*function)});
  }
  // Not through the builder, since another process may have other code at this address.
  LocationId& unnamed = follower.unnamed[address];
  if (!unnamed) unnamed = builder_.profile().locations.add({module, address});
  return unnamed;
}

void GeneratedCode::finish() {
  for (auto& [process, follower] : followers_) {
    follower.file.read_more(true);
    for (const auto& [address, id] : follower.unnamed) {
      std::optional<Function> function = follower.file.map().function_at(address, 0);
      if (!function) continue;
      function->module = builder_.profile().locations[id].module;
      builder_.profile().locations[id].function = builder_.function(*function);
    }
  }
}

}  // namespace tally

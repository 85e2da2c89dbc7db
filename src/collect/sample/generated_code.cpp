#include "collect/sample/generated_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "collect/clock.h"
#include "collect/perf/proc_files.h"

namespace tally {

GeneratedCode::Follower& GeneratedCode::follower_of(pid_t process) {
  if (const auto known = followers_.find(process); known != followers_.end()) return known->second;
  int64_t since = 0;
  if (past_ == nullptr) {
    const std::optional<ProcessStatus> status = status_of(process);
    since = status ? status->start_date : start_date_;
  }
  return followers_.emplace(process, Follower{PerfMapFile(process, since)}).first->second;
}

void GeneratedCode::read_more(Follower& follower, pid_t process) {
  constexpr int64_t file_time_lag = 10'000'000;
  if (past_ != nullptr) {
    follower.read_at = follower.written_until = UINT64_MAX;
    follower.file.read_more(true);
    return;
  }
  follower.first_new_line = follower.file.map().line_count();
  follower.read_at = monotonic_time();
  if (read_more_of_dump(follower, process)) name_waiting(follower, false);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::optional<int64_t> written = follower.file.read_more(false);
  if (!written) return;
  follows_a_map_ = true;
  follower.written_until = follower.read_at - (now.count() - *written) + file_time_lag;
}

// Returns whether there was more.
bool GeneratedCode::read_more_of_dump(Follower& follower, pid_t process) {
  if (!follower.dump_file) {
    const std::string path = processes_.jitdump_of(process);
    if (path.empty()) return false;
    follower.dump_file = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  }
  struct stat status {};
  if (fstat(follower.dump_file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const size_t taken = follower.dump.add_records(bytes_between(
      follower.dump_file, follower.dump_offset, static_cast<uint64_t>(status.st_size)));
  follower.dump_offset += taken;
  return taken > 0;
}

bool GeneratedCode::trusts_times(const Jitdump& dump) const {
  return dump.has_times() && (past_ == nullptr || past_->has_monotonic_times);
}

std::optional<Function> GeneratedCode::function_at(Follower& follower, uint64_t address,
                                                   uint64_t time) {
  if (follower.dump_offset > 0) {
    // A runtime holds records back, to write many at once.
    if (!trusts_times(follower.dump) || !follower.dump.is_known_until(time)) return std::nullopt;
    return follower.dump.function_at(address, time, time);
  }
  const size_t first_in_doubt = time < follower.written_until ? follower.first_new_line : SIZE_MAX;
  return follower.file.map().function_at(address, first_in_doubt);
}

LocationId GeneratedCode::location_of(ModuleId module, pid_t process, uint64_t address,
                                      uint64_t time) {
  Follower& follower = follower_of(process);
  if (time >= follower.read_at) read_more(follower, process);
  if (past_ != nullptr && !follower.dump_file) read_more_of_dump(follower, process);
  if (std::optional<Function> function = function_at(follower, address, time)) {
    function->module = module;
    return builder_.location({module, address, builder_.function(*function)});
  }
  // Not through the builder, since another process may have other code at this address.
  Unnamed& unnamed = follower.unnamed[address];
  if (!unnamed.location) {
    unnamed = {address, builder_.profile().locations.add({module, address}), time};
  }
  unnamed.last_time = time;
  return unnamed.location;
}

void GeneratedCode::name_waiting(Follower& follower, bool has_ended) {
  const bool has_times = trusts_times(follower.dump);
  std::vector<Unnamed> ready;
  for (const auto& [address, unnamed] : follower.unnamed) {
    if (has_ended || (has_times && follower.dump.is_known_until(unnamed.last_time))) {
      ready.push_back(unnamed);
    }
  }
  std::ranges::sort(ready, {}, [](const Unnamed& row) { return row.last_time; });
  for (const Unnamed& unnamed : ready) {
    std::optional<Function> function =
        has_times
            ? follower.dump.function_at(unnamed.address, unnamed.first_time, unnamed.last_time)
            : follower.dump.function_at(unnamed.address, 0, UINT64_MAX);
    if (!function) function = follower.file.map().function_at(unnamed.address, 0);
    if (!function) continue;
    function->module = builder_.profile().locations[unnamed.location].module;
    builder_.profile().locations[unnamed.location].function = builder_.function(*function);
    follower.unnamed.erase(unnamed.address);
  }
}

void GeneratedCode::finish() {
  for (auto& [process, follower] : followers_) {
    follower.file.read_more(true);
    read_more_of_dump(follower, process);
    name_waiting(follower, true);
  }
}

}  // namespace tally

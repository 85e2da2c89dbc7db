#include "cli/recording.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "analysis/laws.h"
#include "analysis/unseen_jumps.h"
#include "base/error.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/messages.h"
#include "base/program_file.h"
#include "base/text.h"
#include "collect/perf/proc_files.h"
#include "profile/run_files.h"
#include "profile/tally_file.h"
#include "symbols/symbolize.h"
#include "views/progress.h"
#include "views/summary.h"

namespace tally {
namespace {

std::optional<uint32_t> launcher_rank() {
  // A batch script has a SLURM_PROCID too, but only the tasks of a step are ranks.
  const bool is_batch_script =
      std::getenv("SLURM_JOB_ID") != nullptr && std::getenv("SLURM_STEP_ID") == nullptr;
  for (const std::string_view name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                      "MV2_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    const char* value = std::getenv(name.data());
    const std::optional<uint64_t> rank = value != nullptr ? parse_unsigned(value) : std::nullopt;
    if (!rank || *rank > UINT32_MAX) continue;
    if (name == "SLURM_PROCID" && *rank == 0 && is_batch_script) break;
    return static_cast<uint32_t>(*rank);
  }
  return std::nullopt;
}

bool last_number_is(std::string_view name, uint32_t number) {
  constexpr std::string_view digits = "0123456789";
  name = name.substr(0, name.find_last_of(digits) + 1);
  return parse_unsigned(name.substr(name.find_last_not_of(digits) + 1)) == number;
}

std::string with_rank_inserted(std::string path, uint32_t rank) {
  const size_t place = path.ends_with(".tally") ? path.rfind('.') : path.size();
  return path.insert(place, fmt::format(".rank{}", rank));
}

// Ranks must not overwrite each other, so a path that does not tell them apart gets the rank.
std::string path_for_rank(std::string path, std::optional<uint32_t> rank) {
  if (const size_t place = path.find("%r"); place != std::string::npos) {
    return path.replace(place, 2, std::to_string(rank.value_or(0)));
  }
  struct stat status {};
  const bool is_device = stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  if (!rank || is_device || last_number_is(base_name(path), *rank)) return path;
  return with_rank_inserted(path, *rank);
}

std::string working_directory() {
  std::array<char, PATH_MAX> folder{};
  return getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "";
}

// Reads only the first processor's entry: the whole file is slow to produce on a large machine.
std::string cpu_model() {
  const Descriptor file(open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) < 0) return {};
  std::string numbers;  // all that Linux says of an Arm processor
  for (const std::string_view line : split(text.data(), '\n')) {
    const std::string_view value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("model name")) return std::string(value);
    if (line.starts_with("CPU implementer")) numbers = fmt::format("AArch64, maker {}", value);
    if (line.starts_with("CPU part")) return fmt::format("{}, part {}", numbers, value);
  }
  return {};
}

uint64_t in_nanoseconds(std::chrono::nanoseconds duration) { return duration.count(); }

}  // namespace

Recording::Recording(std::string collector, Options& options) : collector_(std::move(collector)) {
  options.value(
      "-o,--output", chosen_path_, "FILE",
      fmt::format("The profile (default PROGRAM.{}.tally); %r is the MPI rank", collector_));
  options.flag("-q,--quiet", quiet_, "Print no summary");
}

void Recording::start(std::vector<std::string> command, const std::string& name) {
  command_ = std::move(command);
  if (name.empty()) {
    if (command_.empty()) fail("no program given (see 'tally {} --help')", collector_);
    find_program(command_[0]);
  }
  const std::optional<uint32_t> rank = launcher_rank();
  if (!chosen_path_.empty()) {
    path_ = path_for_rank(chosen_path_, rank);
  } else {
    path_ = fmt::format("{}.{}.tally", name.empty() ? base_name(command_[0]) : name, collector_);
    if (rank) path_ = with_rank_inserted(path_, *rank);
  }
  check_spares_command(path_, command_);
  check_writable(path_);
  start_date_ = std::chrono::system_clock::now();
  start_ = std::chrono::steady_clock::now();
}

Profile Recording::complete(Collected&& collected) {
  std::optional<Progress> progress;
  if (!quiet_) progress.emplace("reading symbols");
  auto& [profile, naming, status, warnings, mapped_files] = collected;
  mapped_files_.merge(mapped_files);
  if (profile.runs.empty()) profile.runs.add({});
  Run& run = *profile.runs.begin();
  if (run.wall_time == 0) run.wall_time = in_nanoseconds(std::chrono::steady_clock::now() - start_);
  if (run.start_time == 0) run.start_time = in_nanoseconds(start_date_.time_since_epoch());
  if (run.collector.empty()) run.collector = collector_;
  if (run.command.empty()) run.command = command_;
  if (run.working_directory.empty()) run.working_directory = working_directory();
  if (run.cpu.empty()) run.cpu = cpu_model();
  if (!run.rank) run.rank = launcher_rank();
  run.tool_version = version();
  if (status && status->signal != 0) run.exit_signal = status->signal;
  if (status && status->signal == 0) run.exit_code = status->code;
  for (Process& process : profile.processes) {
    if (!process.run) process.run = profile.runs.id_of(run);
  }
  run.notes.insert(run.notes.end(), warnings.begin(), warnings.end());
  std::ranges::move(symbolize(profile, naming), std::back_inserter(warnings));
  bridge_unseen_jumps(profile);
  if (quiet_) std::ranges::for_each(warnings, print_warning);
  return std::move(profile);
}

void Recording::save(const Profile& profile) const {
  try {
    check_spares_code(path_, profile, mapped_files_);
    check_not_program(path_);
  } catch (const Error& error) {  // the run itself made or used the file
    write_file(path_ + ".tally", encode_profile(profile));
    fail("{}; the profile is in {}.tally", error.what(), path_);
  }
  std::optional<Progress> progress;
  if (!quiet_) progress.emplace("writing " + path_);
  write_file(path_, encode_profile(profile));
  progress.reset();
  audit(path_, profile);
  if (!quiet_) print_aside(render_summary(profile, path_, Terminal::on(STDERR_FILENO)));
}

void Recording::save_snapshot(Collected&& snapshot, const std::string& path) {
  const Profile profile = complete(std::move(snapshot));
  check_spares_code(path, profile);
  write_file(path, encode_profile(profile));
}

void Recording::finish(Collected collected) {
  const ExitStatus status = collected.status.value_or(ExitStatus{});
  save(complete(std::move(collected)));
  exit_like(status);
}

std::string name_of_attached(uint64_t process) {
  check_attachable(process);
  std::string name = name_of_thread(static_cast<pid_t>(process));
  std::erase_if(name, [](char letter) { return letter == '/' || letter <= ' '; });
  return name.empty() ? std::to_string(process) : name;
}

}  // namespace tally

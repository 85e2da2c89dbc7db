#include "collect/probe/probe.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/child.h"
#include "base/installation.h"
#include "base/text.h"
#include "collect/machine_support.h"
#include "collect/meter/regions.h"
#include "collect/probe/probe_profile.h"

namespace tally {
namespace {

// AddressSanitizer stops a program in which it is not the first library. The probe library's
// default options switch that off, unless the program has its own.
std::string library_that_must_be_first(const std::string& program) {
  const std::optional<ElfFile> file = ElfFile::try_open(program);
  const ElfSection* names = file ? file->find_section(".dynstr") : nullptr;
  if (names == nullptr) return {};
  const auto words = split(file->contents(*names), '\0');
  if (std::ranges::count(words, "__asan_default_options") == 0) return {};
  for (const std::string_view name : words) {
    if (name.starts_with("libasan.so")) return std::string(name);
  }
  return {};
}

// The value of LD_PRELOAD for the program.
class PreloadList {
public:
  explicit PreloadList(const std::string& program)
      : library_(installed_path("lib/tally/libtally-probe.so")) {
    if (library_.find_first_of(" :$") != std::string::npos) {  // the list has no way to quote them
      file_ = Descriptor(open(library_.c_str(), O_RDONLY | O_CLOEXEC));
      library_ = fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
    }
    const char* const inherited = std::getenv("LD_PRELOAD");
    const std::string first =
        inherited != nullptr ? inherited : library_that_must_be_first(program);
    text_ = first.empty() ? library_ : first + ":" + library_;
  }
  const std::string& library() const { return library_; }
  const char* text() const { return text_.c_str(); }

private:
  std::string library_;
  Descriptor file_;
  std::string text_;
};

void warn_of_refusals(const ModulePlan& plan, std::vector<std::string>& warnings) {
  constexpr size_t most_names = 25;
  std::map<std::string, std::set<std::string>> names_by_reason;
  for (const auto& [name, reason] : plan.refused) names_by_reason[reason].insert(name);
  for (const auto& [reason, names] : names_by_reason) {
    std::string list;
    size_t listed = 0;
    for (const std::string& name : names) {
      if (listed++ < most_names) list += (list.empty() ? "" : ", ") + name;
    }
    if (listed > most_names)
      list +=
          fmt::format(" and {} more (a narrower -f names them)", with_commas(listed - most_names));
    warnings.push_back(fmt::format("Cannot be patched safely in {}, as {}: {}.",
                                   base_name(plan.file.path()), reason, list));
  }
}

std::vector<std::string> patching_warnings(const PatchServer& server, const ProbeRequest& request) {
  const std::set<std::string> failures = server.failures();
  std::vector<std::string> warnings(failures.begin(), failures.end());
  const std::vector<PatchServer::Module>& modules = server.modules();
  if (modules.empty()) {
    warnings.push_back(fmt::format(
        "Nothing was probed: {0} did not load the probe library, as a static, set-user-ID or "
        "32-bit program cannot. For its calls, run: tally count -- {0}",
        request.command[0]));
    return warnings;
  }
  const std::vector<std::string>& patterns = request.selection.functions;
  for (size_t index = 0; index < patterns.size(); ++index) {
    const auto matches = [index](const auto& module) { return module.plan.pattern_matches[index]; };
    if (std::ranges::any_of(modules, matches)) continue;
    warnings.push_back(fmt::format(
        "No function matches '{}' in the {}. It may be inlined, or its name stripped.",
        patterns[index],
        request.selection.modules.empty() ? "program or its libraries" : "chosen modules"));
  }
  if (std::ranges::none_of(modules,
                           [](const auto& module) { return module.plan.follows_loader; })) {
    warnings.emplace_back(
        "Libraries that were loaded later are not probed: the loader has no hook.");
  }
  for (const PatchServer::Module& module : modules) warn_of_refusals(module.plan, warnings);
  return warnings;
}

}  // namespace

Collected collect_probes(const ProbeRequest& request) {
  require_x86_64("probing functions", "mark regions for 'tally stat', or use 'tally cc -pg'");
  const std::string path = find_program(request.command.at(0));
  const PreloadList preload(path);
  const MeterMemory memory(request.events);
  PatchServer server(memory, request.selection, preload.library());
  const auto start = std::chrono::steady_clock::now();
  const Child program(path, request.command, [&] { setenv("LD_PRELOAD", preload.text(), 1); });
  server.start();
  Collected result{.status = program.wait()};
  const std::chrono::nanoseconds wall_time = std::chrono::steady_clock::now() - start;
  const Measurements measurements = read_measurements(memory, request.events, program.id());
  server.stop();

  Profile& profile = result.profile;
  profile.runs.add({.wall_time = static_cast<uint64_t>(wall_time.count())});
  profile.events = {wall_time_event()};
  for (const EventGroup& group : request.events) {
    for (const EventRecipe& recipe : group) {
      const bool is_scaled = measurements.scaled_events.contains(recipe.name);
      profile.events.push_back(
          profile_event(recipe, is_scaled ? Accuracy::estimated : Accuracy::exact));
    }
  }
  ProfileBuilder builder(profile);
  const std::vector<ThreadId> threads = add_measured_threads(profile, measurements);
  result.naming = add_probed_calls(builder, measurements, threads, server, memory);
  for (const auto& warnings : {patching_warnings(server, request), measurements.warnings,
                               add_regions(builder, measurements, threads)}) {
    result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  }
  return result;
}

}  // namespace tally

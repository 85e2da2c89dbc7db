#include "toolchain/pgo/methods.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/feedback/feedback.h"
#include "formats/gcov/gcov.h"

namespace tally::pgo {
namespace {

namespace fs = std::filesystem;

void run_training_step(const PgoOptions& options, const std::string& command, const Step& step) {
  options.announce("training: " + command);
  const ExitStatus status = run_step(step);
  if (!status.succeeded()) {
    options.warn(fmt::format("the training command '{}' {}", command, ending_of(status)));
  }
}

// Returns the files that it left in `folder`.
std::vector<std::string> train_instrumented(const Training& training, const std::string& folder,
                                            std::string_view suffix,
                                            const Environment& environment) {
  fs::remove_all(folder);  // the build may have run instrumented tools of its own
  for (const std::string& command : training.options.train) {
    run_training_step(training.options, command, {shell(command), environment});
  }
  std::vector<std::string> files = files_below(folder, suffix);
  std::erase_if(files, [](const std::string& file) { return fs::is_empty(file); });
  if (files.empty()) {
    fail(
        "training left no profile in {}: it must run a program of this build, which must end by "
        "exit or by returning from main. The instrumented build is still in place",
        folder);
  }
  return files;
}

// Puts each unit's notes beside its data, where no later build can replace them.
void collect_notes(const std::vector<std::string>& data_files, const Products& instrumented,
                   const WarningHandler& warn) {
  for (const std::string& data : data_files) {
    try {
      write_file(fs::path(data).replace_extension(".gcno"),
                 read_file(find_gcov_notes(data, read_file(data))));
    } catch (const Error& error) {
      warn(fmt::format("the profile cannot be viewed: {}", error.what()));
      break;
    }
  }
  for (const std::string& notes : instrumented.notes) fs::remove(notes);
}

std::string find_llvm_profdata(uint64_t version) {
  for (const std::string& name : {fmt::format("llvm-profdata-{}", version), {"llvm-profdata"}}) {
    if (const auto path = find_on_path(name)) return *path;
  }
  fail(
      "llvm-profdata, which clang's profiles need, is not on PATH: install llvm, or use "
      "--method count");
}

// Clang's gcov counters would change the flow graph that its feedback counters describe.
void train_clang_for_viewing(const Training& training) {
  const std::string data = training.folder + "/gcov";
  const Products products = training.project.build(
      "coverage build", training.project.variables("--coverage", false), ".gcda");
  collect_notes(train_instrumented(training, data, ".gcda",
                                   {{"GCOV_PREFIX", data}, {"GCOV_PREFIX_STRIP", "0"}}),
                products, training.options.warn);
}

// The other modules, such as the shell's, are no part of the feedback.
void check_ran_build(const Profile& profile, const Products& plain) {
  for (const Module& module : profile.modules) {
    std::error_code ignored;
    const auto is_module = [&](auto& path) { return fs::equivalent(path, module.path, ignored); };
    if (std::ranges::any_of(plain.binaries, is_module)) return;
  }
  for (const std::string& path : plain.binaries) {
    const std::optional<ElfFile> binary = ElfFile::try_open(path);
    if (!binary || binary->build_id().empty()) continue;
    if (std::ranges::count(profile.modules, binary->build_id(), &Module::build_id) > 0) return;
  }
  fail(
      "the profile is of another binary: training ran none of the programs that the build made "
      "(--method count cannot see into an emulator)");
}

// The one that the build command names, or else the environment, or else make's default.
std::string likely_compiler(std::string_view build) {
  for (std::string_view word : split(build, ' ')) {
    word.remove_prefix(word.find_last_of("='\"") + 1);
    const std::string_view name = base_name(word);
    const auto has = [&](const char* part) { return name.find(part) != name.npos; };
    const bool is_compiler = has("gcc") || has("g++") || has("clang") || has("gfortran");
    if (is_compiler && find_on_path(std::string(word))) return std::string(word);
  }
  for (const char* variable : {"CC", "CXX", "FC"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') return value;
  }
  return "cc";
}

void check_gcc(uint64_t version, std::string_view advice) {
  if (version == 0 || (oldest_autofdo_gcc <= version && version <= newest_autofdo_gcc)) return;
  fail("--method count works with GCC {} to {}, not with GCC {}: use --method instrument{}",
       oldest_autofdo_gcc, newest_autofdo_gcc, version, advice);
}

}  // namespace

void check_gcc_before_building(const std::string& build) {
  const std::string compiler = likely_compiler(build);
  const std::string macros = capture_command(shell(compiler + " -dM -E -x c /dev/null")).output;
  constexpr std::string_view definition = "#define __GNUC__ ";
  const size_t at = macros.find(definition);
  if (at == macros.npos || macros.find("__clang__") != macros.npos) return;
  const std::string_view rest = std::string_view(macros).substr(at + definition.size());
  check_gcc(parse_unsigned(rest.substr(0, rest.find('\n'))).value_or(0),
            fmt::format(", or set CC if the build does not use {}", compiler));
}

std::string train_gcc(const Training& training) {
  const std::string data = training.folder + "/gcov";
  const std::string flags =
      "-fprofile-generate=" + data + " -ftest-coverage -fprofile-update=prefer-atomic";
  const Products products =
      training.project.build("instrumented build", training.project.variables(flags), data);
  collect_notes(train_instrumented(training, data, ".gcda",
                                   {{"GCOV_PREFIX", ""}, {"GCOV_PREFIX_STRIP", "0"}}),
                products, training.options.warn);
  return "-fprofile-use=" + data + " -fprofile-correction -Wno-missing-profile";
}

std::string train_clang(const Training& training) {
  const std::string profdata = find_llvm_profdata(training.compilers.clang);
  const std::string raw = training.folder + "/raw";
  const std::string merged = training.folder + "/clang.profdata";
  training.project.build("instrumented build",
                         training.project.variables("-fprofile-generate=" + raw, false), raw);
  std::vector<std::string> merge = {profdata, "merge", "-o", merged};
  std::ranges::copy(
      train_instrumented(training, raw, ".profraw", {{"LLVM_PROFILE_FILE", raw + "/%m.profraw"}}),
      std::back_inserter(merge));
  const CommandOutput result = capture_command(merge);
  if (!result.status.succeeded()) fail("{} failed: {}", profdata, trim(result.errors));
  fs::remove_all(raw);
  if (training.options.viewable) train_clang_for_viewing(training);
  return "-fprofile-use=" + merged + " -Wno-profile-instr-unprofiled";
}

std::string train_by_counting(const Training& training, const Products& plain) {
  if (!training.uses_clang) check_gcc(training.compilers.gcc, "");
  std::vector<std::string> profiles;
  for (const std::string& command : training.options.train) {
    profiles.push_back(fmt::format("{}/training-{}.tally", training.folder, profiles.size() + 1));
    run_training_step(training.options, command, {counted(command, profiles.back())});
    if (!fs::exists(profiles.back())) fail("training left no profile: 'tally count' failed");
  }
  const Profile profile = load_profiles(profiles, {.merge = {.force = true}});
  check_ran_build(profile, plain);
  if (training.uses_clang) {
    const std::string path = training.folder + "/clang.samples";
    write_file(path, write_llvm_sample(profile, {}));
    return fmt::format("{} -fprofile-sample-use={}", counting_flags, path);
  }
  const std::string path = training.folder + "/gcc.afdo";
  write_file(path, write_autofdo(profile, {}));
  // At -O2 GCC makes little of such a profile; at -O3 it gains more than from either alone.
  const bool is_at_o2 =
      training.project.variables("").at("CFLAGS").find("-O2") != std::string::npos;
  return fmt::format("{}{} -fauto-profile={}", is_at_o2 ? "-O3 " : "", counting_flags, path);
}

}  // namespace tally::pgo

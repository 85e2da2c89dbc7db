#include "toolchain/pgo/pgo.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/shell_words.h"
#include "collect/machine_support.h"
#include "toolchain/pgo/evaluation.h"
#include "toolchain/pgo/methods.h"

namespace tally {
namespace pgo {
namespace {

namespace fs = std::filesystem;

// Returns its absolute path. Only a folder that an earlier run marked as ours is emptied.
std::string prepare_folder(const std::string& name) {
  std::string folder = (fs::weakly_canonical(fs::absolute(name)) / "").parent_path();
  if (const size_t odd = folder.find_first_of(" \t\n\"#$%&'()*;<>?[\\`|"); odd != folder.npos) {
    fail("{}: a path with '{}' cannot pass through CFLAGS: choose another folder with -o", folder,
         folder[odd]);
  }
  const std::string mark = folder + "/.tally-pgo";
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_empty(folder, error) && !fs::exists(mark, error)) {
    fail("{}: this holds files that are not tally's: choose another folder with -o", name);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path part = entry.path().filename();
    const bool is_ours = part == "gcov" || part == "raw" || part == "flags.sh" ||
                         part.stem() == "clang" || part == "gcc.afdo" ||
                         part.native().starts_with("training-");
    if (is_ours) fs::remove_all(entry.path());
  }
  fs::create_directories(folder, error);
  if (error) fail("{}: cannot create: {}", name, error.message());
  write_file(mark, "");
  return folder;
}

Compilers compilers_in(const Products& products) {
  Compilers all;
  for (const auto* paths : {&products.binaries, &products.objects}) {
    for (const std::string& path : *paths) {
      const std::optional<ElfFile> file = ElfFile::try_open(path);
      const Compilers some = file ? compilers_of(*file) : Compilers{};
      all = {std::max(all.gcc, some.gcc), std::max(all.clang, some.clang)};
    }
  }
  return all;
}

bool uses_clang(const PgoOptions& options, const Compilers& compilers, const Products& plain) {
  if (!options.compiler.empty()) return options.compiler == "clang";
  if (compilers.clang != 0 || compilers.gcc != 0) return compilers.clang != 0;
  return plain.mention("clang version ");  // in a 32-bit or big-endian file
}

std::string as_script(const Environment& variables) {
  std::string script = "# Source this before a build to use the profile.\n";
  for (const auto& [name, value] : variables) {
    script += fmt::format("export {}={}\n", name, command_line({value}));
  }
  return script;
}

}  // namespace
}  // namespace pgo

void run_pgo_loop(const PgoOptions& options) {
  using namespace pgo;
  if (options.method == "count") require_x86_64("--method count", "use --method instrument");
  const std::string folder = prepare_folder(options.folder);
  const Project project(options, folder);
  const bool counts = options.method == "count";
  if (counts && options.compiler != "clang") check_gcc_before_building(options.build);
  const Products plain =
      project.build("plain build", project.variables(std::string(counts ? counting_flags : "")),
                    counts ? evidence_of_counting_flags : "");
  std::optional<SavedBuild> before;
  if (!options.evaluate.empty()) before.emplace(folder + "/before", plain);

  const Compilers compilers = compilers_in(plain);
  const Training training{options, project, folder, compilers,
                          uses_clang(options, compilers, plain)};
  const std::string flags = counts                ? train_by_counting(training, plain)
                            : training.uses_clang ? train_clang(training)
                                                  : train_gcc(training);
  const Environment variables = project.variables(flags, !training.uses_clang);
  const Products optimised = project.build("build with the profile", variables);
  write_file(folder + "/flags.sh", as_script(variables));

  std::string text =
      fmt::format("The project is now built with its profile. To keep that:\n  . {}\n",
                  command_line({fs::path(options.folder) / "flags.sh"}));
  if (counts || !training.uses_clang || options.viewable) {
    text += fmt::format("To see the profile:\n  tally report --branches {}\n",
                        command_line({options.folder}));
  }
  options.show(text);
  if (!before) return;
  const SavedBuild after(folder + "/after", optimised);
  options.show("\n" + evaluate(options, folder, *before, after));
}

}  // namespace tally

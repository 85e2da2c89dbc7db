#pragma once

#include <string>

#include "symbols/compilers.h"
#include "toolchain/pgo/project.h"

namespace tally::pgo {

// What a method has to work with, after the plain build.
struct Training {
  const PgoOptions& options;
  const Project& project;
  std::string folder;  // absolute
  Compilers compilers;
  bool uses_clang = false;
};

// The flags of the plain build that `train_by_counting` needs.
constexpr std::string_view counting_flags = "-g -frecord-gcc-switches";
constexpr std::string_view evidence_of_counting_flags = ".GCC.command.line";

// Throws if the build seems to use a GCC for which `train_by_counting` cannot write.
void check_gcc_before_building(const std::string& build);

// Each leaves a profile in the folder, and returns the flags that use it.
std::string train_gcc(const Training& training);
std::string train_clang(const Training& training);
std::string train_by_counting(const Training& training, const Products& plain);

}  // namespace tally::pgo

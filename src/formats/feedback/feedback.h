#pragma once

// The files that compilers and linkers optimise by.

#include <string>

#include "formats/formats.h"

namespace tally {

// The text form that clang's -fprofile-sample-use reads.
std::string write_llvm_sample(const Profile& profile, const ExportOptions& options);

// What GCC's -fauto-profile reads. Its layout is known for these versions.
constexpr uint64_t oldest_autofdo_gcc = 11;
constexpr uint64_t newest_autofdo_gcc = 15;
std::string write_autofdo(const Profile& profile, const ExportOptions& options);

// One symbol a line, hot callers beside their callees, for --symbol-ordering-file.
std::string write_symbol_order(const Profile& profile, const ExportOptions& options);

}  // namespace tally

#pragma once

#include "collect/count/count_options.h"
#include "compat/valgrind/massif.h"
#include "formats/callgrind/writer.h"

namespace tally {

struct ValgrindOptions {
  std::optional<MassifRequest> massif;
  bool is_cachegrind = false;
  CountOptions count;
  CallgrindOptions file;
  std::string out_file;
  std::string log_file;
  int log_descriptor = 2;
  bool is_quiet = false;
  bool combines_dumps = false;
  bool separates_threads = false;
};

// Reads VALGRIND_OPTS and then the arguments. Prints the help or version and exits if asked to.
// Throws for an option that tally lacks, naming it.
ValgrindOptions parse_valgrind_options(const std::vector<std::string>& arguments);

// Expands %p, %q{VARIABLE} and %%.
std::string expand_file_name(std::string_view pattern, uint32_t pid);

}  // namespace tally

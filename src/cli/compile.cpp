#include "cli/commands.h"
#include "toolchain/driver/driver.h"

namespace tally {

int run_cc(const Arguments& arguments) { run_compiler_driver("TALLY_CC", "gcc", arguments); }
int run_cxx(const Arguments& arguments) { run_compiler_driver("TALLY_CXX", "g++", arguments); }
int run_fc(const Arguments& arguments) { run_compiler_driver("TALLY_FC", "gfortran", arguments); }

}  // namespace tally

#pragma once

#include <string>
#include <vector>

namespace tally {

// Becomes the compiler that the environment variable names, or else `usual_compiler`, with what
// -ql and -pg need added to its arguments.
[[noreturn]] void run_compiler_driver(const char* variable, const char* usual_compiler,
                                      const std::vector<std::string>& arguments);

}  // namespace tally

#pragma once

#include <string>

namespace tally {

// The first few bytes of a regular file; none if there is no such file, or it cannot be read.
std::string start_of_file(const std::string& path);

// Whether it starts as a binary, a library or a script does.
bool is_program_file(const std::string& path);

// Throws if it does, since tally writes nothing that could take a program's place.
void check_not_program(const std::string& output);

}  // namespace tally

#pragma once

#include <cctype>
#include <string>
#include <string_view>

namespace tally {

// The whole name, with parameter types, of a C++, Rust or Fortran module symbol. Any other symbol
// comes back as it is.
std::string demangle(std::string_view symbol);

// The name to show in a table, such as "std::vector<int>::push_back": no parameters, no default or
// long template arguments, and of the compiler's suffixes only ".part.N" and ".cold".
// Overloads share it.
std::string short_name(std::string_view symbol);

// The same for a C++ name that is already demangled.
std::string shorten(std::string_view name);

inline bool is_in_identifier(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace tally

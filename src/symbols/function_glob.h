#pragma once

// What a function pattern means, in every command.

#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

// A shell-style glob that matches a function by its symbol or by its name. A name may be given
// without its outer scopes, its template arguments, its parameters and the compiler's suffixes, so
// "push", "Stack::push" and "ns::Stack<int>::push(int)" all match that function and its ".part.0".
class FunctionGlob {
public:
  explicit FunctionGlob(std::string glob);

  // As the linker knows it. It is demangled only if it might match.
  bool matches_symbol(std::string_view symbol) const;
  bool matches(const Function& function) const;

private:
  bool matches_name(std::string_view name) const;

  std::string glob_;
  std::string required_word_;  // every symbol and name that matches holds it
};

// Whether each function of the profile matches one of the globs.
std::vector<bool> functions_matching(const Profile& profile, const std::vector<std::string>& globs);

}  // namespace tally

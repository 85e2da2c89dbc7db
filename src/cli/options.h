#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tally {

// What follows the command's name.
using Arguments = std::vector<std::string>;

// One command's options. It wraps CLI11, which is slow to compile, in a single source file.
// `names` is as in CLI11: "-o,--output", or a bare word for a positional argument.
class Options {
public:
  Options(const std::string& command, const std::string& description);
  ~Options();

  void flag(const std::string& names, bool& target, const std::string& help);
  // T is std::string, uint64_t, double, or std::vector<std::string> for what may be repeated.
  template <typename T>
  void value(const std::string& names, T& target, const std::string& placeholder,
             const std::string& help);
  // "yes" or "no".
  void yes_or_no(const std::string& names, bool& target, const std::string& help);
  void choice(const std::string& names, std::string& target,
              const std::vector<std::string>& choices, const std::string& help);
  // The program and its arguments: all that follows "--" or the first word that is no option.
  void program(std::vector<std::string>& target);

  // Throws for a mistake. Prints the help and exits if it was asked for.
  void parse(const Arguments& arguments);
  bool given(const std::string& name) const;

private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

// The value of a choice whose names are in the order of the enum.
template <typename Enum>
Enum enum_named(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

}  // namespace tally

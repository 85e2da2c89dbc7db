#pragma once

#include <regex.h>

#include <memory>
#include <string>

#include "profile/code.h"

namespace tally {

// An extended regular expression that picks functions.
class FunctionPattern {
public:
  // Throws for a mistake, naming the option.
  FunctionPattern(const std::string& option, const std::string& text);

  // "--focus=TEXT".
  const std::string& as_given() const { return as_given_; }
  // Whether it is found anywhere in the name, or in a symbol that is not mangled.
  bool matches(const Function& function) const;

private:
  std::string as_given_;
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace tally

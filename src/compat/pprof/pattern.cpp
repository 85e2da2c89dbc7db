#include "compat/pprof/pattern.h"

#include <array>

#include <algorithm>

#include "base/error.h"

namespace tally {

FunctionPattern::FunctionPattern(const std::string& option, const std::string& text)
    : as_given_(fmt::format("--{}={}", option, text)) {
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 200> cause{};
    regerror(error, compiled.get(), cause.data(), cause.size());
    fail("{}: not a regular expression: {}", as_given_, cause.data());
  }
  compiled_.reset(compiled.release(), [](regex_t* done) {
    regfree(done);
    delete done;
  });
}

bool FunctionPattern::matches(const Function& function) const {
  const auto is_found_in = [&](const std::string& text) {
    return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
  };
  // Parameter types in a mangled symbol would match by accident.
  const auto is_match = [&](const auto& one) {
    return is_found_in(one.name) ||
           (!one.symbol.starts_with("_Z") && !one.symbol.empty() && is_found_in(one.symbol));
  };
  return is_match(function) || std::ranges::any_of(function.aliases, is_match);
}

}  // namespace tally

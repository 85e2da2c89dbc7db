#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally {

struct Options::Parser {
  CLI::App app;
  std::vector<std::string>* program = nullptr;

  // The first argument that is neither one of our options nor the value of one.
  Arguments::const_iterator end_of_options(const Arguments& arguments) const {
    auto word = arguments.begin();
    while (word != arguments.end() && word->starts_with('-') && *word != "--") {
      const CLI::Option* option = app.get_option_no_throw(*word++);
      const bool takes_value = option != nullptr && option->get_items_expected_min() > 0;
      if (takes_value && word != arguments.end()) ++word;
    }
    return word;
  }
};

Options::Options(const std::string& command, const std::string& description)
    : parser_(std::make_unique<Parser>()) {
  parser_->app.name("tally " + command)->description(description);
  parser_->app.get_formatter()->column_width(32);
}

Options::~Options() = default;

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  parser_->app.add_flag(names, target, help);
}

template <typename T>
void Options::value(const std::string& names, T& target, const std::string& placeholder,
                    const std::string& help) {
  CLI::Option* option = parser_->app.add_option(names, target, help)->option_text(placeholder);
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    if (option->nonpositional()) option->allow_extra_args(false);
  } else {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }
  if constexpr (std::is_same_v<T, uint64_t>) {
    option->check([](const std::string& text) {
      return parse_unsigned(text) ? "" : text + " is not a whole number";
    });
  }
}

template void Options::value(const std::string&, std::string&, const std::string&,
                             const std::string&);
template void Options::value(const std::string&, uint64_t&, const std::string&, const std::string&);
template void Options::value(const std::string&, double&, const std::string&, const std::string&);
template void Options::value(const std::string&, std::vector<std::string>&, const std::string&,
                             const std::string&);

void Options::yes_or_no(const std::string& names, bool& target, const std::string& help) {
  parser_->app.add_option(names, target, help)->option_text("yes|no");
}

void Options::choice(const std::string& names, std::string& target,
                     const std::vector<std::string>& choices, const std::string& help) {
  parser_->app.add_option(names, target, help)
      ->check(CLI::IsMember(choices))
      ->option_text(CLI::detail::join(choices, "|"));
}

void Options::program(std::vector<std::string>& target) {
  parser_->program = &target;
  parser_->app.footer("The program and its arguments follow: -- PROGRAM [ARGUMENT...]");
}

void Options::parse(const Arguments& arguments) {
  auto end = arguments.end();
  if (parser_->program != nullptr) {
    end = parser_->end_of_options(arguments);
    const bool separated = end != arguments.end() && *end == "--";
    parser_->program->assign(separated ? end + 1 : end, arguments.end());
  }
  try {
    parser_->app.parse(Arguments(std::make_reverse_iterator(end), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    write_output("-", parser_->app.help());
    std::exit(0);
  } catch (const CLI::ParseError& error) {
    fail("{} (see '{} --help')", error.what(), parser_->app.get_name());
  }
}

bool Options::given(const std::string& name) const { return parser_->app.count(name) > 0; }

}  // namespace tally

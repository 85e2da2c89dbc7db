#include <algorithm>

#include "symbols/demangle.h"

namespace tally {
namespace {

constexpr size_t longest_template_arguments = 24;
constexpr int deepest_template = 64;

bool is_default_argument(std::string_view argument) {
  constexpr std::string_view defaults[] = {"std::allocator<", "std::char_traits<",
                                           "std::less<",      "std::hash<",
                                           "std::equal_to<",  "std::default_delete<"};
  return std::ranges::any_of(defaults, [&](auto name) { return argument.starts_with(name); });
}

// Copies a demangled C++ name from left to right, without its noise.
class Shortener {
public:
  explicit Shortener(std::string_view name) : rest_(name) {}

  // Inside template arguments it stops before the comma or bracket that ends one.
  std::string name(int depth) {
    std::string result;
    while (!rest_.empty() && (depth == 0 || (rest_[0] != ',' && rest_[0] != '>'))) {
      if (skip("(anonymous namespace)::") || skip("__cxx11::") || skip("__1::")) continue;
      if (skip("operator")) {
        result += "operator";
        result += operator_sign();
      } else if (is_in_identifier(rest_[0])) {
        result += take(
            static_cast<size_t>(std::ranges::find_if_not(rest_, is_in_identifier) - rest_.begin()));
      } else if (rest_.starts_with("[abi:")) {
        take_bracketed('[', ']');
      } else if (rest_.starts_with("<lambda(") && (result.empty() || result.ends_with("::"))) {
        take_bracketed('<', '>');  // GCC's spelling in debug information
        result += "{lambda}";
      } else if (rest_[0] == '(') {
        result += parentheses(depth);
      } else if (depth < deepest_template && skip("<")) {
        add_template_arguments(result, depth + 1);
      } else {
        result += take(1);
      }
    }
    while (result.ends_with(' ')) result.pop_back();
    return result;
  }

private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  std::string_view take_bracketed(char open, char close) {
    size_t size = 0;
    for (int depth = 0; size < rest_.size() && (size == 0 || depth > 0); ++size) {
      depth += rest_[size] == open ? 1 : rest_[size] == close ? -1 : 0;
    }
    return take(size);
  }

  std::string_view operator_sign() {
    for (const std::string_view sign :
         {"()", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", ","}) {
      if (skip(sign)) return sign;
    }
    return {};
  }

  // Parameters go, but a function type or a cast in a template argument stays.
  std::string_view parentheses(int depth) {
    const std::string_view text = take_bracketed('(', ')');
    if (depth > 0 && !rest_.starts_with("::") && !rest_.starts_with(" const::") &&
        !rest_.starts_with('#')) {
      return text;
    }
    skip(" const");
    return {};
  }

  void add_template_arguments(std::string& result, int depth) {
    std::string arguments = name(depth);
    while (skip(",")) {
      skip(" ");
      const std::string argument = name(depth);
      if (!is_default_argument(argument)) arguments += ", " + argument;
    }
    skip(">");
    constexpr std::string_view basic = "std::basic_";
    const size_t last = result.rfind(basic);
    if (arguments == "char" && last != std::string::npos &&
        result.find(':', last + basic.size()) == std::string::npos) {
      result.replace(last, basic.size(), "std::");
    } else {
      result += arguments.size() > longest_template_arguments ? "<...>" : "<" + arguments + ">";
    }
  }

  std::string_view rest_;
};

// Such as "<module> (main.py:3)", from a script or a perf map: its brackets are not C++'s.
bool is_foreign_name(std::string_view name) {
  const bool has_scope = name.starts_with("<lambda(") || name.find(">::") != name.npos;
  return (name.starts_with('<') && !has_scope) || name.find("</") != name.npos;
}

}  // namespace

std::string shorten(std::string_view name) {
  return is_foreign_name(name) ? std::string(name) : Shortener(name).name(0);
}

}  // namespace tally

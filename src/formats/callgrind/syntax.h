#pragma once

// The words of Callgrind's format: numbers, compressed names and event names.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/text.h"
#include "profile/code.h"
#include "profile/run.h"

namespace tally::callgrind {

// The caller that tally writes for calls that have none, such as those of a signal handler.
inline constexpr std::string_view root_name = "(root)";
// The description that says that "calls=" lines hold no real counts.
inline constexpr std::string_view uncounted_calls = "Calls: not counted";
// A comment that says the same of the next such line alone.
inline constexpr std::string_view uncounted_call = "# no call was counted";

// A comment that gives the short name of the function just named, where a reader would make
// another of it.
inline constexpr std::string_view short_name_comment = "# short name: ";

// Where Callgrind's "'2" for recursion or "'caller" for a context starts; the end if there is none.
size_t start_of_suffixes(std::string_view name);

// The name and symbol of a function that a file calls `text`, in the object at `module_path`.
Function function_named(std::string_view text, std::string_view module_path);

inline bool is_unknown(std::string_view name) { return name.empty() || name == "???"; }

// Decimal, or hexadecimal after "0x".
std::optional<uint64_t> parse_number(std::string_view word);

// A number, "*" for `previous`, or "+N" or "-N" from it.
std::optional<uint64_t> parse_relative(std::string_view word, uint64_t previous);

// One kind of name, of which "(7) main" defines a number and "(7)" uses it.
class NameTable {
public:
  // Nothing for a number that was never defined.
  std::optional<std::string_view> expand(std::string_view text);

private:
  std::unordered_map<uint64_t, std::string_view> names_;
};

// The event that a word of an "events:" line stands for.
Event event_from_name(std::string_view word);

// The long name of an "event:" line that keeps the unit and accuracy, and the way back.
std::string describe_event(const Event& event);
void apply_description(std::string_view description, Event& event);

}  // namespace tally::callgrind

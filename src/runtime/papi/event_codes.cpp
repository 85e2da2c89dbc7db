#include "runtime/papi/event_codes.h"

#include <strings.h>
#include <tally/papi/papi.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "recording/events/event_recipe.h"

namespace tally::papi {
namespace {

constexpr const char* preset_names[] = {TALLY_PAPI_PRESETS};

std::mutex names_lock;
// It is never destroyed, since threads may outlive the exit handlers.
std::vector<std::string>& native_names() {
  static auto* const names = new std::vector<std::string>;
  return *names;
}

}  // namespace

std::optional<int> code_of_event(const std::string& name) {
  for (int index = 0; index < std::ssize(preset_names); ++index) {
    if (strcasecmp(preset_names[index], name.c_str()) == 0) return PAPI_PRESET_MASK + index;
  }
  const std::scoped_lock lock(names_lock);
  std::vector<std::string>& names = native_names();
  const auto index = static_cast<int>(std::ranges::find(names, name) - names.begin());
  if (index == std::ssize(names)) {
    if (!find_event_recipe(name)) return std::nullopt;
    names.push_back(name);
  }
  return PAPI_NATIVE_MASK + index;
}

std::optional<std::string> name_of_event(int code) {
  const size_t index = static_cast<unsigned>(code) - (code < 0 ? 1U << 31 : PAPI_NATIVE_MASK);
  if (code < 0)
    return index < std::size(preset_names) ? std::optional(preset_names[index]) : std::nullopt;
  const std::scoped_lock lock(names_lock);
  return index < native_names().size() ? std::optional(native_names()[index]) : std::nullopt;
}

}  // namespace tally::papi

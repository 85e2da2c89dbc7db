#include "recording/events/event_recipe.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "recording/events/event_tables.h"
#include "recording/events/native_events.h"

namespace tally {
namespace {

std::string snake_case(std::string_view spelling) {
  std::string name;
  for (const unsigned char letter : spelling) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

// PAPI spells a generic event "perf::PAGE-FAULTS", and a profile "page_faults".
const GenericEvent* find_generic(std::string_view spelling) {
  if (spelling.starts_with("perf::")) spelling.remove_prefix(6);
  const std::string name = snake_case(spelling);
  if (name.empty() || spelling.find_first_of(":/") != std::string_view::npos) return nullptr;
  for (const GenericEvent& event : generic_events()) {
    if (name == snake_case(event.name) || name == snake_case(event.alias) ||
        name == event.name_in_profile) {
      return &event;
    }
  }
  return nullptr;
}

std::optional<CounterCode> find_counter(std::string_view spelling) {
  if (const GenericEvent* generic = find_generic(spelling)) return generic->code;
  return find_native_event(spelling);
}

std::vector<EventTerm> terms_of(std::string_view formula) {
  std::vector<EventTerm> terms;
  std::istringstream words{std::string(formula)};
  for (std::string word; words >> word;) {
    const size_t star = word.find('*');
    const bool weighted = star != std::string::npos;
    auto code = find_counter(weighted ? word.substr(star + 1) : word);
    if (!code) return {};
    code->exclude_kernel = true;  // PAPI's default domain
    terms.push_back({*code, weighted ? std::stoll(word) : 1});
  }
  return terms;
}

EventRecipe recipe_of(const Preset& preset) {
  EventRecipe recipe{.name = snake_case(preset.name), .simulated_as = preset.simulated_as};
  for (const std::string_view formula : preset.formulas) {
    if (recipe.terms.empty()) recipe.terms = terms_of(formula);
  }
  return recipe;
}

std::optional<EventRecipe> find_plain_recipe(std::string_view spelling) {
  const std::string name = snake_case(spelling);
  for (const Preset& preset : presets()) {
    if (name == snake_case(preset.name)) return recipe_of(preset);
  }
  const auto code = find_counter(spelling);
  if (!code) return std::nullopt;
  EventRecipe recipe{.name = name, .terms = {{*code}}};
  recipe.mode_is_chosen = code->exclude_user || code->exclude_kernel;
  for (const GenericEvent& event : generic_events()) {
    if (event.code != *code) continue;
    recipe.name = event.name_in_profile.empty() ? snake_case(event.name) : event.name_in_profile;
    recipe.simulated_as = event.simulated_as;
  }
  return recipe;
}

struct Modifiers {
  std::string mode;
  size_t precision = 0;
  size_t best_precision = 0;
};

// Takes ":up" off "cycles:up", and "u" off "cpu/cycles/u".
Modifiers take_modifiers(std::string_view& spelling) {
  const size_t mark = spelling.find_last_of(":/");
  if (mark == std::string_view::npos || mark + 1 == spelling.size()) return {};
  Modifiers found;
  for (const char letter : spelling.substr(mark + 1)) {
    if (letter == 'p') {
      ++found.precision;
    } else if (letter == 'P') {
      ++found.best_precision;
    } else if ((letter == 'u' || letter == 'k') && found.mode.find(letter) == std::string::npos) {
      found.mode += letter;
    } else {
      return {};
    }
  }
  if (found.precision > 3 || found.best_precision > 1) return {};
  spelling = spelling.substr(0, spelling[mark] == '/' ? mark + 1 : mark);
  return found;
}

bool is_software_counter(const EventRecipe& recipe, std::initializer_list<uint64_t> configs) {
  return recipe.is_software() && std::ranges::count(configs, recipe.terms[0].code.config) != 0;
}

}  // namespace

bool EventRecipe::is_software() const {
  return !terms.empty() && terms[0].code.type == PERF_TYPE_SOFTWARE;
}

bool EventRecipe::is_time() const {
  return is_software_counter(*this, {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CPU_CLOCK});
}

bool EventRecipe::happens_only_in_kernel() const {
  return is_software_counter(*this, {PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS});
}

uint64_t EventRecipe::value_of(std::span<const uint64_t> counts) const {
  uint64_t added = 0;
  uint64_t subtracted = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    const int64_t weight = terms[index].weight;
    (weight < 0 ? subtracted : added) += static_cast<uint64_t>(std::abs(weight)) * counts[index];
  }
  return added - std::min(added, subtracted);
}

std::optional<EventRecipe> find_event_recipe(std::string_view spelling) {
  std::string_view plain = spelling;
  const auto [mode, precision, best_precision] = take_modifiers(plain);
  auto recipe = find_plain_recipe(plain);
  if (!recipe) return std::nullopt;
  recipe->spelling = spelling;
  recipe->names_its_cores = plain.ends_with('/');
  recipe->precision = static_cast<uint8_t>(precision);
  recipe->wants_best_precision = best_precision > 0;
  if (mode.empty()) return recipe;
  recipe->name.append("_").append(mode);
  recipe->mode_is_chosen = true;
  for (EventTerm& term : recipe->terms) {
    term.code.exclude_user = mode == "k";
    term.code.exclude_kernel = mode == "u";
  }
  return recipe;
}

std::vector<std::string> generic_event_names() {
  std::vector<std::string> names;
  for (const GenericEvent& event : generic_events()) names.push_back(event.name);
  return names;
}

std::vector<std::string> preset_event_names() {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  return names;
}

}  // namespace tally

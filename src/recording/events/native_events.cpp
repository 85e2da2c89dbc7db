#include "recording/events/native_events.h"

#include <glob.h>
#include <perfmon/pfmlib_perf_event.h>

#include <sstream>

#include "recording/events/event_recipe.h"
#include "recording/events/pmu_files.h"

namespace tally {
namespace {

// A format such as "config:0-7,32-35" says which bits hold the value, lowest first.
bool place_field(CounterCode& code, const std::string& format, uint64_t value) {
  std::istringstream text(format);
  std::string word;
  std::getline(text, word, ':');
  uint64_t* target = nullptr;
  if (word == "config") target = &code.config;
  if (word == "config1") target = &code.config1;
  if (word == "config2") target = &code.config2;
  if (target == nullptr) return false;
  while (std::getline(text, word, ',')) {
    const size_t dash = word.find('-');
    const auto low = whole_number(word.substr(0, dash), 10);
    const auto high = dash == std::string::npos ? low : whole_number(word.substr(dash + 1), 10);
    if (!low || !high || *high > 63) return false;
    for (uint64_t bit = *low; bit <= *high; ++bit, value >>= 1) *target |= (value & 1) << bit;
  }
  return value == 0;
}

bool place_fields(CounterCode& code, const std::string& pmu, const std::string& fields) {
  std::istringstream text(fields);
  for (std::string field; std::getline(text, field, ',');) {
    const size_t equals = field.find('=');
    const std::string name = field.substr(0, equals);
    const auto value = equals == std::string::npos ? 1 : whole_number(field.substr(equals + 1), 10);
    const std::string format =
        name.starts_with("config") ? name + ":0-63" : first_line((pmu + "/format/").append(name));
    if (!value || !place_field(code, format, *value)) return false;
  }
  return !fields.empty();
}

std::optional<CounterCode> find_pmu_event(std::string_view spelling) {
  const size_t slash = spelling.find('/');
  if (!spelling.ends_with('/') || spelling.find('/', slash + 1) != spelling.size() - 1) return {};
  const std::string pmu = std::string(pmu_folder).append(spelling.substr(0, slash));
  const auto type = whole_number(first_line(pmu + "/type"), 10);
  if (!type) return std::nullopt;
  const std::string inside(spelling.substr(slash + 1, spelling.size() - slash - 2));
  const std::string named = first_line(pmu + "/events/" + inside);
  CounterCode code{.type = static_cast<uint32_t>(*type)};
  if (!place_fields(code, pmu, named.empty() ? inside : named)) return std::nullopt;
  return code;
}

// One that sysfs lists for the cores, such as "slots". A count with a scale would mislead.
std::optional<CounterCode> find_core_event(const std::string& name) {
  for (const CorePmu& pmu : core_pmus()) {
    const std::string path =
        std::string(pmu_folder).append(pmu.name).append("/events/").append(name);
    if (!first_line(path).empty() && first_line(path + ".scale").empty()) {
      return find_pmu_event(pmu.name + '/' + name + '/');
    }
  }
  return std::nullopt;
}

std::optional<CounterCode> find_tracepoint(std::string spelling) {
  const size_t colon = spelling.find(':');
  if (colon == std::string::npos) return std::nullopt;
  spelling[colon] = '/';
  const auto id = whole_number(first_line("/sys/kernel/tracing/events/" + spelling + "/id"), 10);
  if (!id) return std::nullopt;
  return CounterCode{.config = *id, .type = PERF_TYPE_TRACEPOINT};
}

bool libpfm_is_ready() {
  static const bool ready = pfm_initialize() == PFM_SUCCESS;
  return ready;
}

std::optional<CounterCode> find_libpfm_event(const std::string& spelling) {
  perf_event_attr attributes{};
  pfm_perf_encode_arg_t encoding{.attr = &attributes, .size = sizeof encoding};
  if (!libpfm_is_ready() || pfm_get_os_event_encoding(spelling.c_str(), PFM_PLM0 | PFM_PLM3,
                                                      PFM_OS_PERF_EVENT, &encoding) != 0) {
    return std::nullopt;
  }
  return CounterCode{
      attributes.config, attributes.config1,           attributes.config2,
      attributes.type,   attributes.exclude_user != 0, attributes.exclude_kernel != 0};
}

void add_sysfs_names(std::vector<std::string>& names) {
  glob_t found{};
  glob((std::string(pmu_folder) + "*/events/*").c_str(), 0, nullptr, &found);
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::string_view pmu = path.substr(pmu_folder.size());
    const std::string_view event = path.substr(path.rfind('/') + 1);
    if (event.find('.') != std::string_view::npos) continue;  // its unit or scale
    names.push_back(std::string(pmu.substr(0, pmu.find('/') + 1)).append(event) + '/');
  }
  globfree(&found);
}

void add_libpfm_event(std::vector<std::string>& names, int index) {
  pfm_event_info_t event{};
  if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS) return;
  const size_t before = names.size();
  for (int number = 0; number < event.nattrs; ++number) {
    pfm_event_attr_info_t attribute{};
    if (pfm_get_event_attr_info(index, number, PFM_OS_PERF_EVENT, &attribute) == PFM_SUCCESS &&
        attribute.type == PFM_ATTR_UMASK) {
      names.push_back(std::string(event.name) + ':' + attribute.name);
    }
  }
  if (names.size() == before) names.emplace_back(event.name);
}

}  // namespace

std::optional<CounterCode> find_native_event(std::string_view spelling) {
  if (spelling.find('/') != std::string_view::npos) return find_pmu_event(spelling);
  if (spelling.starts_with('r')) {
    if (const auto raw = whole_number(spelling.substr(1), 16)) {
      return CounterCode{.config = *raw, .type = PERF_TYPE_RAW, .is_for_any_core = true};
    }
  }
  if (const auto tracepoint = find_tracepoint(std::string(spelling))) return tracepoint;
  if (const auto code = find_libpfm_event(std::string(spelling))) return code;
  return find_core_event(std::string(spelling));
}

std::vector<std::string> native_event_names() {
  std::vector<std::string> names;
  add_sysfs_names(names);
  if (!libpfm_is_ready()) return names;
  for (int number = PFM_PMU_NONE; number < PFM_PMU_MAX; ++number) {
    pfm_pmu_info_t pmu{};
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(number), &pmu) != PFM_SUCCESS) continue;
    if (pmu.is_present == 0 || pmu.type != PFM_PMU_TYPE_CORE) continue;
    for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
      add_libpfm_event(names, index);
    }
  }
  return names;
}

}  // namespace tally

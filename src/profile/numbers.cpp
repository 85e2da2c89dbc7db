#include "profile/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.h"

namespace tally {
namespace {

// Halves round up, as they do in web/src/format.ts.
std::string fixed(double value, int decimals) {
  double scale = 1;
  for (int digit = 0; digit < decimals; ++digit) scale *= 10;
  return fmt::format("{:.{}f}", std::round(value * scale) / scale, decimals);
}

// Three significant digits, in the largest unit that leaves a whole part.
std::string scaled(double value, double step, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  const bool is_whole = unit == 0 && value == std::floor(value);
  const int decimals = is_whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fixed(value, decimals).append(units[unit]);
}

}  // namespace

double share_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string format_cost(uint64_t value, const Event& event) {
  constexpr std::string_view sizes[] = {" B", " KiB", " MiB", " GiB", " TiB"};
  if (value == 0) return "0";
  if (event.unit == "nanoseconds") return format_duration(static_cast<double>(value));
  if (event.unit == "bytes") return scaled(static_cast<double>(value), 1024, sizes);
  return with_commas(value);
}

std::string format_brief_cost(uint64_t value, const Event& event) {
  const bool has_unit = event.unit == "nanoseconds" || event.unit == "bytes";
  return has_unit ? format_cost(value, event) : format_brief_count(value);
}

std::string format_brief_count(uint64_t value) {
  return value < 10000 ? with_commas(value) : format_rate(static_cast<double>(value));
}

std::string format_rate(double value) {
  constexpr std::string_view units[] = {"", "k", "M", "G", "T", "P", "E"};
  return scaled(value, 1000, units);
}

std::string format_duration(double nanoseconds) {
  constexpr std::string_view units[] = {" ns", " us", " ms", " s"};
  return scaled(nanoseconds, 1000, units);
}

std::string format_share(uint64_t part, uint64_t whole) {
  const double percent = 100 * share_of(part, whole);
  if (part > 0 && percent < 0.05) return "<0.1%";
  return fixed(part < whole ? std::min(percent, 99.9) : percent, 1) + "%";
}

std::string format_probability(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double rarer = 100 * share_of(std::min(part, whole - part), whole);
  const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(rarer))), 1, 14);
  return fixed(100 * share_of(part, whole), decimals) + "%";
}

std::string format_change(double percent) {
  percent = std::abs(percent);
  if (percent == 0) return "0%";
  const int decimals =
      std::max(percent < 100 ? 2 : 0, 1 - static_cast<int>(std::floor(std::log10(percent))));
  return fmt::format("{:.{}f}%", percent, decimals);
}

std::string counted(uint64_t count, std::string_view noun) {
  const bool hisses = noun.ends_with("ss") || noun.ends_with("ch");
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : hisses ? "es" : "s");
}

}  // namespace tally

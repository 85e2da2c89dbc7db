#include "collect/count/count_options.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "recording/data_layout.h"

namespace tally {

using recording::CacheGeometry;

namespace {

// Takes K and M for KiB and MiB.
std::optional<uint64_t> parse_size(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = text.substr(digits);
  const std::optional<uint64_t> number = parse_unsigned(text.substr(0, digits));
  if (!number || *number > UINT32_MAX) return std::nullopt;
  if (unit == "K" || unit == "k") return *number << 10;
  if (unit == "M" || unit == "m") return *number << 20;
  return unit.empty() ? number : std::nullopt;
}

// Empty if the cache can be simulated.
std::string fault_of(uint64_t size, uint64_t ways, uint64_t line_size, uint64_t most_lines) {
  if (size == 0 || ways == 0) return "the size and the number of ways must be positive";
  if (!std::has_single_bit(line_size) || line_size < 16 || line_size > 4096) {
    return "the line size must be a power of two from 16 to 4096";
  }
  if (ways > size / line_size) return "the size must be at least the ways times the line size";
  if (size % (ways * line_size) != 0 || !std::has_single_bit(size / ways / line_size)) {
    return "the number of sets (size / ways / line size) must be a power of two";
  }
  if (size / line_size > most_lines) return fmt::format("it may have at most {} lines", most_lines);
  return {};
}

CacheGeometry host_cache(const std::string& level) {
  const auto value = [&](std::string_view name) {
    return parse_size(trim(read_file(fmt::format("{}/{}", level, name)))).value_or(0);
  };
  const uint64_t line_size = value("coherency_line_size");
  const uint64_t lines = line_size != 0 ? value("size") / line_size : 0;
  const uint64_t ways = value("ways_of_associativity");
  if (ways == 0 || lines < ways) fail("{}: the kernel does not give this cache's geometry", level);
  // More ways make up for fewer sets, which keeps the size nearly the same.
  const uint64_t sets = std::bit_floor(lines / ways);
  return {lines / sets * sets * line_size, static_cast<uint32_t>(lines / sets),
          static_cast<uint32_t>(line_size)};
}

}  // namespace

void use_default_caches(recording::EngineSettings& settings) {
  settings.i1 = settings.d1 = recording::default_first_level;
  settings.ll = recording::default_last_level;
}

void use_host_caches(recording::EngineSettings& settings) {
  for (int index = 0;; ++index) {
    const std::string level = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}", index);
    if (access(level.c_str(), F_OK) != 0) {
      if (index < 3)
        fail("the kernel does not describe this machine's caches; give --I1, --D1 and --LL");
      return;
    }
    const std::string type(trim(read_file(level + "/type")));
    const CacheGeometry cache = host_cache(level);
    const char* first_level = type == "Data" ? "D1" : "I1";
    set_cache(settings, type == "Unified" ? "LL" : first_level,
              fmt::format("{},{},{}", cache.size, cache.ways, cache.line_size));
  }
}

void set_cache(recording::EngineSettings& settings, std::string_view name, std::string_view text) {
  const auto parts = split(text, ',');
  if (parts.size() != 3 ||
      !std::ranges::all_of(parts, [](auto part) { return parse_size(part).has_value(); })) {
    fail("--{}={}: give the size, ways and line size, as in 32768,8,64", name, text);
  }
  const uint64_t size = *parse_size(parts[0]);
  const uint64_t ways = *parse_size(parts[1]);
  const uint64_t line_size = *parse_size(parts[2]);
  const uint64_t most_lines =
      name == "LL" ? recording::most_last_level_lines : recording::most_first_level_lines;
  if (const std::string fault = fault_of(size, ways, line_size, most_lines); !fault.empty()) {
    fail("--{}={}: {}", name, text, fault);
  }
  CacheGeometry& first_level = name == "I1" ? settings.i1 : settings.d1;
  (name == "LL" ? settings.ll : first_level) = {size, static_cast<uint32_t>(ways),
                                                static_cast<uint32_t>(line_size)};
}

std::string describe_cache(const CacheGeometry& geometry) {
  return fmt::format(
      "{} B, {} B, {}", geometry.size, geometry.line_size,
      geometry.ways == 1 ? "direct-mapped" : fmt::format("{}-way associative", geometry.ways));
}

void charge_data(EngineSettings& settings) {
  if (!settings.simulates_caches)
    fail("--data needs the simulated caches, which --cache-sim=no switches off");
  const CacheGeometry& d1 = settings.d1;
  if (d1.line_size != data::line_size || d1.sets() > data::most_sets ||
      d1.sets() * d1.ways > data::most_lines) {
    fail(
        "charging accesses to data needs a D1 with lines of {} bytes, and at most {} lines in {} "
        "sets",
        data::line_size, data::most_lines, data::most_sets);
  }
  settings.charges_data = true;
}

uint32_t fit_context_count(uint64_t wanted, const recording::EngineSettings& settings) {
  using namespace recording;
  // Each node may gain one more, for the callees that found no room.
  const uint32_t room = ((areas::contexts.end - areas::contexts.start) >> settings.halvings) /
                        size_with_events<ContextNode>(settings.event_count()) / 2;
  return static_cast<uint32_t>(std::clamp<uint64_t>(wanted, 2, room));
}

}  // namespace tally

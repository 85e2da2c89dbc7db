#include "engine/translate/awaited_code.h"

#include <algorithm>

#include "engine/code/code_map.h"
#include "engine/translate/code_cache.h"

namespace tally::engine {
namespace {

struct AwaitedCode {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;
  uint32_t module = 0;

  static AwaitedCode of(const CodeRegion& region) {
    return {region.start, region.end, region.bias, region.file->module};
  }
  bool operator==(const AwaitedCode&) const = default;
};

StableArray<AwaitedCode, 1 << 19> awaited;

// A page that has been written to, in whatever way, is no longer the file's.
bool has_changed_pages(const CodeRegion& region, const OpenFile& page_map) {
  constexpr uint64_t is_present_or_swapped = uint64_t{3} << 62;
  constexpr uint64_t is_of_file = uint64_t{1} << 61;
  uint64_t pages[512];
  for (uint64_t start = region.start; start < region.end; start += std::size(pages) * page_size) {
    if (!page_map.read_at(start / page_size * sizeof *pages, pages)) return true;
    const std::span within(pages, std::min(std::size(pages), (region.end - start) / page_size));
    if (std::ranges::any_of(within, [](uint64_t page) {
          return (page & is_present_or_swapped) != 0 && (page & is_of_file) == 0;
        })) {
      return true;
    }
  }
  return false;
}

// Whether anything has come to its place.
bool settle(const AwaitedCode& code) {
  const std::span regions = regions_within(code.start, code.end);
  const auto arrival = std::ranges::find_if(regions, &CodeRegion::is_executable);
  if (arrival == regions.end()) return false;
  if (!arrival->is_settled() || AwaitedCode::of(*arrival) != code)
    drop_file_code(code.start, code.end, code.module);
  return true;
}

}  // namespace

bool await_file_code() {
  const OpenFile page_map("/proc/thread-self/pagemap");
  if (!page_map) return false;
  for (const CodeRegion& region : regions_within(0, UINT64_MAX)) {
    if (!region.is_executable) continue;
    if (region.is_settled() && !has_changed_pages(region, page_map)) {
      awaited.add(AwaitedCode::of(region));
    } else {
      drop_code(region.start, region.end);
    }
  }
  return true;
}

void keep_awaited_code(Archive& archive) { archive.keep(awaited); }

void check_awaited_code() {
  awaited.resize_down(std::remove_if(awaited.begin(), awaited.end(), settle) - awaited.begin());
}

bool is_awaited(uint64_t address) { return awaited.size() != 0 && find_code(address) == nullptr; }

}  // namespace tally::engine

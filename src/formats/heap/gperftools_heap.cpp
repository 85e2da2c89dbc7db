// "heap profile: 2: 300 [5: 900] @ heapprofile", a line of that form for each stack, and the memory
// map. The figures are blocks and bytes: first those in use, then all.

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/heap/heap_formats.h"
#include "formats/stacks/mapped_addresses.h"

namespace tally {
namespace {

constexpr std::string_view heap_header = "heap profile:";

struct HeapStack {
  std::array<uint64_t, 4> figures{};
  std::vector<uint64_t> addresses;
};

// Leaves what follows the "@" in `line`.
std::array<uint64_t, 4> take_figures(std::string_view& line, const LineReader& lines) {
  std::array<uint64_t, 4> figures{};
  for (size_t index = 0; index < figures.size(); ++index) {
    const size_t end = line.find(":[:]"[index]);
    const auto number = parse_unsigned(trim(line.substr(0, end)));
    if (end == line.npos || !number || *number > INT64_MAX)
      lines.fail("expected 'BLOCKS: BYTES [BLOCKS: BYTES] @'");
    figures[index] = *number;
    line.remove_prefix(end + 1);
  }
  if (take_word(line) != "@") lines.fail("expected '@' after the figures");
  return figures;
}

// A block of this mean size is sampled with the chance 1 - exp(-size / period).
void scale_up(uint64_t& blocks, uint64_t& bytes, uint64_t period) {
  if (blocks == 0 || bytes == 0) return;
  const double size = static_cast<double>(bytes) / static_cast<double>(blocks);
  const double scale = -1 / std::expm1(-size / static_cast<double>(period));
  for (uint64_t* figure : {&blocks, &bytes})
    *figure =
        static_cast<uint64_t>(std::min(std::round(static_cast<double>(*figure) * scale), 0x1p63));
}

}  // namespace

bool is_gperftools_heap(std::string_view bytes) {
  return LineReader("", bytes).next().value_or("").starts_with(heap_header);
}

Profile read_gperftools_heap(const std::string& path, std::string_view bytes,
                             const LoadOptions& options) {
  LineReader lines(path, bytes);
  std::string_view header = lines.next().value_or(heap_header).substr(heap_header.size());
  const std::array<uint64_t, 4> announced = take_figures(header, lines);
  const std::string_view kind = trim(header);
  if (kind.find('\r') != kind.npos) lines.fail("lines must end in LF or CRLF");
  constexpr std::string_view sampled = "heap_v2/";
  const uint64_t period =
      kind.starts_with(sampled) ? parse_unsigned(kind.substr(sampled.size())).value_or(0) : 0;
  if (period == 0 && kind != "heapprofile" && kind != "growth" && kind != "growthz")
    lines.fail(fmt::format("a heap profile of the kind '{}' cannot be read", kind));

  std::vector<HeapStack> stacks;
  std::vector<MappedCode> mappings;
  bool is_in_map = false;
  uint64_t bytes_in_use = 0;
  while (auto line = lines.next()) {
    if (is_in_map) {
      if (auto mapping = parse_mapping(*line); mapping && mapping->is_executable)
        mappings.push_back(std::move(*mapping));
    } else if (!(is_in_map = trim(*line) == "MAPPED_LIBRARIES:") && !trim(*line).empty()) {
      HeapStack& stack = stacks.emplace_back(HeapStack{take_figures(*line, lines)});
      bytes_in_use += stack.figures[1];
      for (std::string_view word; !(word = take_word(*line)).empty();) {
        const auto address = parse_unsigned(word.substr(word.starts_with("0x") ? 2 : 0), 16);
        if (!address) lines.fail(fmt::format("'{}' is not an address", word));
        stack.addresses.push_back(*address);
      }
    }
  }
  if (!is_in_map) lines.fail("truncated: there is no MAPPED_LIBRARIES");

  StackImporter importer(path, "gperftools");
  const Accuracy accuracy = period != 0 ? Accuracy::estimated : Accuracy::exact;
  importer.profile().events = {{heap_event::allocated_bytes, "bytes", accuracy},
                               {heap_event::allocations, "count", accuracy},
                               {heap_event::leaked_bytes, "bytes", accuracy},
                               {"live_blocks", "count", accuracy}};
  importer.note("leaked_bytes is what was in use when the profile was written");
  if (period != 0) {
    importer.note(
        fmt::format("the figures are scaled up from a sample every {} bytes, and hold "
                    "only blocks that were still in use",
                    with_commas(period)));
  } else if (bytes_in_use != announced[1]) {
    importer.note(fmt::format("its first line counts {} bytes in use, but its stacks hold {}",
                              with_commas(announced[1]), with_commas(bytes_in_use)));
  }
  std::vector<bool> is_allocator;
  for (const MappedCode& mapping : mappings)
    is_allocator.push_back(base_name(mapping.path).starts_with("libtcmalloc"));
  MappedAddresses code(importer, std::move(mappings), path, options);
  for (const HeapStack& stack : stacks) {
    for (const uint64_t address : stack.addresses) code.saw_return_address(address);
  }
  std::unordered_map<uint64_t, LocationId> locations;
  for (HeapStack& stack : stacks) {
    std::vector<LocationId> frames;
    for (const uint64_t address : stack.addresses) {
      const std::optional<size_t> mapping = code.mapping_holding(address - 1);
      if (frames.empty() && mapping && is_allocator[*mapping] && address != stack.addresses.back())
        continue;
      LocationId& location = locations[address];
      frames.push_back(location ? location : location = code.location(mapping, address - 1));
    }
    auto& [live_blocks, live, blocks, allocated] = stack.figures;
    if (period != 0) {
      scale_up(live_blocks, live, period);
      scale_up(blocks, allocated, period);
    }
    importer.add(frames, std::array{allocated, blocks, live, live_blocks});
  }
  return importer.finish();
}

}  // namespace tally

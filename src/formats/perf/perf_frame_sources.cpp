#include "formats/perf/perf_frame_sources.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/function_map.h"
#include "symbols/module_files.h"
#include "symbols/symbolize.h"

namespace tally {
namespace {

// perf prints offsets in the file for some frames and run-time addresses for others. Both keep an
// address's place in its page.
class FrameFinder {
public:
  explicit FrameFinder(const ModuleFiles& files)
      : binary_(files.binary), functions_(files.binary, files.debug_file_or_null()) {
    for (const CodeSpan& span : functions_.spans())
      by_page_offset_.emplace(span.entry % page, span.entry);
  }

  std::optional<uint64_t> address_of(uint64_t printed, std::optional<uint64_t> offset,
                                     std::string_view symbol) const {
    for (const uint64_t address : {binary_.address_of_offset(printed).value_or(0), printed}) {
      if (is_in(address, symbol, offset)) return address;
    }
    if (!offset) return std::nullopt;
    const auto [first, last] = by_page_offset_.equal_range((printed - *offset) % page);
    const auto fits = [&](const auto& row) { return is_in(row.second + *offset, symbol, offset); };
    const auto found = std::find_if(first, last, fits);
    if (found == last) return std::nullopt;
    const auto is_rival = [&](const auto& row) { return row.second != found->second && fits(row); };
    return std::any_of(found, last, is_rival) ? std::nullopt
                                              : std::optional(found->second + *offset);
  }

private:
  static constexpr uint64_t page = 4096;

  bool is_in(uint64_t address, std::string_view symbol, std::optional<uint64_t> offset) const {
    const CodeSpan* span = functions_.find(address);
    if (span == nullptr || (offset && address - *offset != span->code.start)) return false;
    const std::string name = shorten(symbol.substr(0, symbol.find('@')));
    const auto matches = [&](std::string_view own) {
      return own == symbol || short_name(own) == name;
    };
    return matches(span->symbol) ||
           std::ranges::any_of(functions_.aliases_at(span->entry), matches);
  }

  const ElfFile& binary_;
  FunctionMap functions_;
  std::multimap<uint64_t, uint64_t> by_page_offset_;
};

}  // namespace

PerfFrameSources::Printed PerfFrameSources::key_of(Place place, bool is_caller) {
  return {place.back().address, place.back().offset, place.back().symbol, is_caller};
}

void PerfFrameSources::want(Place place, bool is_caller) {
  const PerfFrameLine& frame = place.back();
  if (frame.module.starts_with('/') && !frame.symbol.empty() && frame.line == 0) {
    modules_[frame.module].try_emplace(key_of(place, is_caller));
  }
}

bool PerfFrameSources::look_up(const std::string& binary) {
  bool has_lines = false;
  for (auto& [path, frames] : modules_) {
    has_lines |= look_up(base_name(binary) == base_name(path) ? binary : std::string(path), frames);
  }
  return has_lines;
}

bool PerfFrameSources::look_up(const std::string& path, Frames& frames) {
  const std::optional<ElfFile> binary = ElfFile::try_open(path);
  if (!binary) return false;
  const ModuleFiles files{*binary, find_debug_file(*binary)};
  if (!has_dwarf(files.fullest())) return false;
  const FrameFinder finder(files);
  std::vector<uint64_t> addresses;
  std::vector<std::vector<StackImporter::Line>*> results;
  for (auto& [frame, lines] : frames) {
    if (const auto address = finder.address_of(frame.address, frame.offset, frame.symbol)) {
      addresses.push_back(frame.is_caller ? *address - 1 : *address);
      results.push_back(&lines);
    }
  }
  const Profile& code =
      descriptions_.emplace_back(describe_addresses({path, binary->build_id()}, addresses));
  for (uint32_t index = 0; index < results.size(); ++index) {
    std::vector<StackImporter::Line>& lines = *results[index];
    for (PositionId id = code.locations[LocationId{index}].position; id;) {
      const Position& position = code.positions[id];
      const Function& function = code.functions[position.function];
      const std::string_view file =
          position.file ? code.files[position.file].path : std::string_view();
      lines.insert(lines.begin(), {function.name, function.symbol, file, position.line});
      id = position.inlined_at;
    }
  }
  return std::ranges::any_of(results, [](const auto* lines) { return !lines->empty(); });
}

std::span<const StackImporter::Line> PerfFrameSources::lines_of(Place place, bool is_caller) const {
  const auto module = modules_.find(place.back().module);
  if (module == modules_.end()) return {};
  const auto frame = module->second.find(key_of(place, is_caller));
  if (frame == module->second.end()) return {};
  return frame->second;
}

}  // namespace tally

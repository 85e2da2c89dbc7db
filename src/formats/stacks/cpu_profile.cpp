#include "recording/cpu_profile.h"

#include <algorithm>
#include <unordered_map>

#include "base/reader.h"
#include "base/text.h"
#include "formats/stacks/mapped_addresses.h"
#include "formats/stacks/stack_formats.h"
#include "profile/markers.h"

namespace tally {
namespace {

// The size of the file's words, or 0 if it is no CPU profile.
size_t word_size_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv)) return 8;
  return bytes.starts_with("\0\0\0\0\3\0\0\0\0\0\0\0"sv) ? 4 : 0;
}

struct CountedStack {
  uint64_t count = 0;
  std::vector<uint64_t> addresses;
};

struct CpuProfile {
  uint64_t period = 0;  // nanoseconds
  std::vector<CountedStack> stacks;
  std::vector<MappedCode> mappings;
  std::optional<uint64_t> interrupts;
  bool is_wall_time = false;
};

void read_stacks(Reader& reader, size_t word_size, CpuProfile& profile) {
  constexpr uint64_t deepest_stack = 1 << 16;
  constexpr uint64_t longest_period = 1'000'000'000;
  const auto word = [&](std::string_view what) {
    return word_size == 8 ? reader.read<uint64_t>(what) : reader.read<uint32_t>(what);
  };
  reader.take(2 * word_size, "header");
  if (word("header") != 0) reader.fail("unknown version of the CPU profile");
  const uint64_t microseconds = word("header");
  if (microseconds == 0 || microseconds > longest_period) reader.fail("impossible sampling period");
  profile.period = microseconds * 1000;
  word("header");
  while (true) {
    if (reader.at_end()) reader.fail("the profile has no end; did the program call ProfilerStop?");
    CountedStack stack{word("sample")};
    const uint64_t depth = word("sample");
    if (depth > deepest_stack) reader.fail("a stack is too deep");
    if (stack.count > INT64_MAX / profile.period) reader.fail("a count is too large");
    for (uint64_t frame = 0; frame < depth; ++frame) stack.addresses.push_back(word("stack"));
    if (stack.count == 0 && depth == 1 && stack.addresses[0] == 0) return;
    // Some of gperftools' unwinders repeat the interrupted instruction.
    if (depth > 1 && stack.addresses[0] == stack.addresses[1]) {
      stack.addresses.erase(stack.addresses.begin());
    }
    profile.stacks.push_back(std::move(stack));
  }
}

// Old profiles abbreviate a folder as $build.
std::string with_build_folder(std::string path, std::string_view folder) {
  constexpr std::string_view variable = "$build";
  if (path.starts_with(variable) && !folder.empty()) path.replace(0, variable.size(), folder);
  return path;
}

void read_memory_map(std::string_view name, std::string_view text, CpuProfile& profile) {
  std::map<uint64_t, std::pair<uint64_t, std::string_view>> build_ids;  // by end: start and id
  std::string_view build_folder;
  for (LineReader lines(name, text); auto line = lines.next();) {
    const auto take_label = [&](std::string_view label) {
      const bool is_there = line->starts_with(label);
      if (is_there) line->remove_prefix(label.size());
      return is_there;
    };
    line = trim(*line);
    if (take_label(cpu_profile::build_id_line)) {
      const auto words = split(*line, ' ');
      const auto range = words.size() == 2 ? split(words[0], '-') : words;
      if (words.size() != 2 || range.size() != 2) continue;
      build_ids[parse_unsigned(range[1], 16).value_or(0)] = {
          parse_unsigned(range[0], 16).value_or(0), words[1]};
    } else if (take_label(cpu_profile::interrupts_line)) {
      profile.interrupts = parse_unsigned(*line);
    } else if (take_label(cpu_profile::wall_time_line)) {
      profile.is_wall_time = true;
    } else if (take_label("build=")) {
      build_folder = *line;
    } else if (auto mapping = parse_mapping(*line); mapping && mapping->is_executable) {
      mapping->path = with_build_folder(mapping->path, build_folder);
      profile.mappings.push_back(std::move(*mapping));
    }
  }
  for (MappedCode& mapping : profile.mappings) {
    const auto object = build_ids.upper_bound(mapping.start);
    if (object == build_ids.end() || object->second.first >= mapping.end) continue;
    mapping.build_id = object->second.second;
  }
}

}  // namespace

bool is_cpu_profile(std::string_view bytes) { return word_size_of(bytes) != 0; }

Profile read_cpu_profile(const std::string& path, std::string_view bytes,
                         const LoadOptions& options) {
  CpuProfile file;
  Reader reader(path, bytes);
  read_stacks(reader, word_size_of(bytes), file);
  read_memory_map(path, reader.take(reader.remaining(), "memory map"), file);

  StackImporter importer(path, "gperftools");
  importer.profile().events = {
      {file.is_wall_time ? "wall_time" : "cpu_time", "nanoseconds", Accuracy::sampled},
      {"samples", "count", Accuracy::sampled}};
  MappedAddresses code(importer, std::move(file.mappings), path, options);
  for (const CountedStack& stack : file.stacks) {
    for (size_t frame = 1; frame < stack.addresses.size(); ++frame) {
      code.saw_return_address(stack.addresses[frame]);
    }
  }
  std::unordered_map<uint64_t, LocationId> locations;
  uint64_t samples = 0;
  for (const CountedStack& stack : file.stacks) {
    std::vector<LocationId> frames;
    for (uint64_t address : stack.addresses) {
      const bool is_cut = address == cpu_profile::cut_stack_address;
      if (!frames.empty()) --address;  // from after the call into it
      LocationId& location = locations[address];
      if (!location) {
        location = is_cut ? marker_location(importer.builder(), cut_stack_marker)
                          : code.location(code.mapping_holding(address), address);
      }
      frames.push_back(location);
    }
    importer.add(frames, std::array{stack.count * file.period, stack.count});
    samples += stack.count;
  }
  if (file.interrupts && *file.interrupts < samples - samples / 10) {
    importer.note(fmt::format(
        "the timer fired {} times for these {} samples, so the error is larger than shown",
        with_commas(*file.interrupts), with_commas(samples)));
  }
  return importer.finish();
}

}  // namespace tally

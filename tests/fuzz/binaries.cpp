// The targets for programs and their debug information.

#include <array>

#include "collect/count/data/block_types.h"
#include "collect/count/data/file_objects.h"
#include "symbols/debug_file.h"
#include "symbols/entry_points.h"
#include "symbols/jitdump.h"
#include "symbols/module_symbolizer.h"
#include "targets.h"
#include "unwind/walk.h"

namespace tally::fuzz {
namespace {

unwind::Section section_of(std::string_view bytes, uint64_t address) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), address};
}

// A process whose stack is full of return addresses into one function.
class MadeUpProcess final : public unwind::Target {
public:
  MadeUpProcess(const unwind::FrameTable& table, uint64_t pc) : table_(table), pc_(pc) {}

  void walk() {
    unwind::Registers registers;
    for (unsigned number = 0; number < unwind::register_count / 2; ++number) {
      registers.set(number, stack_start + 8 * number);
    }
    registers.set(unwind::program_counter, pc_);
    std::array<uint64_t, 3> frames{};
    unwind::walk(*this, registers, frames);
  }

  std::optional<uint64_t> read_stack(uint64_t address) override {
    return address - stack_start < 4096 ? std::optional(pc_) : std::nullopt;
  }
  const unwind::FrameRule* rule_at(uint64_t address) override {
    rule_ = unwind::rule_for(table_, address);
    return rule_ ? &*rule_ : nullptr;
  }
  bool is_code(uint64_t) override { return true; }
  std::optional<uint64_t> code_before(uint64_t address) override { return address; }
  bool is_entry_point(uint64_t) override { return false; }

private:
  static constexpr uint64_t stack_start = 0x7000'0000;

  const unwind::FrameTable& table_;
  uint64_t pc_;
  std::optional<unwind::FrameRule> rule_;
};

void read_data_types(const ElfFile& binary, const Profile& profile) {
  dwarf::Types types(binary, "input");
  for (const ElfSymbol& symbol : variable_symbols(binary, nullptr))
    types.variable_around(symbol.address);
  BlockTypes blocks(binary, types);
  for (const Location& location : profile.locations) {
    blocks.of_container(location.address);
    blocks.of_result(location.address, 48);
  }
}

}  // namespace

void elf_file(std::string_view input) {
  constexpr size_t most_locations = 48;
  const ElfFile binary("input", input);
  Profile profile;
  profile.events.push_back({"instructions"});
  const ModuleId module = profile.modules.add({"input"});
  std::vector<LocationId> locations;
  for (const uint64_t entry : function_entries(binary)) {
    for (uint64_t step = 0; step < 48 && locations.size() < most_locations; step += 6) {
      locations.push_back(profile.locations.add({module, entry + step}));
      profile.self_costs.add({locations.back()}, 1);
    }
  }
  ProfileBuilder builder(profile);
  const std::optional<ElfFile> debug_file = find_debug_file(binary);
  symbolize_module(builder, {module, &binary, locations, true, [](const std::string&) {},
                             debug_file ? &*debug_file : nullptr});
  check_valid(profile);
  read_data_types(binary, profile);
}

// An .eh_frame, perhaps with its .eh_frame_hdr, or a .debug_frame.
void call_frames(std::string_view input) {
  using Kind = unwind::FrameTable::Kind;
  const auto [frames, header] = split_pair(input);
  const unwind::Section header_section = section_of(header, 0x1000);
  const uint64_t address = unwind::FrameTable::frames_address(header_section).value_or(0);
  const bool is_debug_frame = frames.size() >= 8 && frames[7] == '\xff';
  unwind::FrameTable table(section_of(frames, address),
                           is_debug_frame ? Kind::debug_frame : Kind::eh_frame);
  std::vector<unwind::IndexEntry> index(table.index_capacity());
  if (!table.use_header(header_section)) table.build_index(index);
  uint64_t offset = 0;
  for (int functions = 0; functions < 6; ++functions) {
    const auto description = table.next(offset);
    if (!description) break;
    MadeUpProcess(table, description->start + description->size - 1).walk();
  }
}

void jitdump(std::string_view input) {
  const auto [first, second] = split_pair(input);
  Jitdump dump;
  dump.add_records(first);
  dump.add_records(second);
  for (const uint64_t time : {0UL, 25UL, 15UL, UINT64_MAX}) {
    dump.is_known_until(time);
    for (const uint64_t address : {0UL, 0x1008UL, 0x2008UL, UINT64_MAX})
      dump.function_at(address, time / 2, time);
  }
}

}  // namespace tally::fuzz

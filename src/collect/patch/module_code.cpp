#include "collect/patch/module_code.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "recording/meter/patches.h"
#include "unwind/frame_rule.h"

namespace tally {
namespace {

unwind::Section unwind_section(const ElfFile& file, std::string_view name) {
  const ElfSection* section = file.find_section(name);
  if (section == nullptr) return {};
  const std::string_view bytes = file.contents(*section);
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), section->header.sh_addr};
}

bool is_plain_load_or_push(const x86::Instruction& shape) {
  return shape.is_wide && ((shape.opcode == 0x8b && shape.operand_register != x86::rsp) ||
                           (shape.opcode == 0xff && shape.flow == x86::Flow::next));
}

// Tells at a glance that most addresses are not among some ranges.
class AddressFilter {
public:
  void add(AddressRange range) {
    for (uint64_t address = range.start; address < range.end; ++address) marks_[address % size] = 1;
  }
  bool may_hold(uint64_t address) const { return marks_[address % size] != 0; }

private:
  static constexpr size_t size = 1 << 15;
  std::vector<uint8_t> marks_ = std::vector<uint8_t>(size);
};

// Calls `visit(address, target)` wherever the bytes would make a direct jump, branch or call to an
// address that passes the filter.
template <typename Distance, typename Visit>
void scan_for_branches(std::string_view bytes, uint64_t address, const AddressFilter& filter,
                       Visit visit) {
  for (size_t offset = 1; offset + 1 + sizeof(Distance) <= bytes.size(); ++offset) {
    Distance distance = 0;
    std::memcpy(&distance, &bytes[offset + 1], sizeof distance);
    const uint64_t target = address + offset + 1 + sizeof distance + distance;
    if (!filter.may_hold(target)) continue;
    const auto opcode = static_cast<uint8_t>(bytes[offset]);
    const bool is_branch =
        sizeof(Distance) == 1
            ? opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0
            : (opcode & 0xfe) == 0xe8 || (bytes[offset - 1] == 0x0f && (opcode & 0xf0) == 0x80);
    if (is_branch) visit(address + offset, target);
  }
}

}  // namespace

ModuleCode::ModuleCode(const ElfFile& file, const ElfFile* debug_file, ReturnAddressLoads loads)
    : file_(file),
      loads_(loads),
      functions_(file, debug_file),
      frames_(unwind_section(file, ".eh_frame")) {
  for (const CodeSpan& span : functions_.spans()) {
    if (span.entry != span.code.start) cold_parts_.emplace(span.entry, span.code);
  }
  if (frames_.use_header(unwind_section(file, ".eh_frame_hdr"))) return;
  frame_index_.resize(frames_.index_capacity());
  frames_.build_index(frame_index_);
}

bool ModuleCode::is_cold_part(uint64_t address) const {
  const CodeSpan* span = functions_.find(address);
  return span != nullptr && span->entry != span->code.start;
}

bool ModuleCode::is_entered_by_call(const CodeSpan& span) const {
  if (span.kind == CodeSpan::Kind::fragment || span.entry == file_.header().e_entry) return false;
  const auto rule = unwind::rule_for(frames_, span.entry);
  return !rule ||
         (!rule->is_signal_frame && rule->cfa.base == unwind::stack_pointer &&
          rule->cfa.operand == 8 &&
          rule->registers[unwind::program_counter].kind == unwind::RegisterRule::at_offset);
}

FunctionBody ModuleCode::body_of(uint64_t entry) const {
  const CodeSpan* span = functions_.find(entry);
  if (span == nullptr || span->code.start != entry) fail("its bounds are not known");
  if (!is_entered_by_call(*span)) fail("it is not entered by a call");

  std::vector<AddressRange> parts{span->code};
  for (auto [part, end] = cold_parts_.equal_range(entry); part != end; ++part) {
    parts.push_back(part->second);
  }
  std::ranges::sort(parts, {}, &AddressRange::start);
  FunctionBody body{entry};
  for (const AddressRange& part : parts) {
    const std::vector<CodeInstruction> code = decode_range(file_, part);
    if (code.empty() || code.back().end() != part.end)
      fail("it holds data or unknown instructions");
    body.code.insert(body.code.end(), code.begin(), code.end());
    add_padding(body);
  }
  for (const CodeInstruction& instruction : body.code) {
    if (loads_ == ReturnAddressLoads::left_alone || !reads_return_address(instruction)) continue;
    if (!is_plain_load_or_push(instruction.shape)) fail("it reads its own return address");
    body.return_address_loads.push_back(instruction.address);
  }
  return body;
}

void ModuleCode::add_padding(FunctionBody& body) const {
  if (body.code.back().falls_through()) return;
  const uint64_t end = body.code.back().end();
  for (const CodeInstruction& instruction :
       decode_range(file_, {end, end + meter::jump_size - 1})) {
    const bool is_unclaimed = functions_.find(instruction.address) == nullptr &&
                              functions_.find(instruction.end() - 1) == nullptr;
    if (!is_unclaimed || !instruction.is_padding()) return;
    body.code.push_back(instruction);
  }
}

bool ModuleCode::is_dead_padding(const CodeSpan& before, uint64_t end) const {
  const auto code = decode_range(file_, before.code);
  const auto gap = decode_range(file_, {before.code.end, end});
  return !code.empty() && code.back().end() == before.code.end && !code.back().falls_through() &&
         !gap.empty() && gap.back().end() == end &&
         std::ranges::all_of(gap, &CodeInstruction::is_padding);
}

std::optional<uint64_t> ModuleCode::island_for(uint64_t entry,
                                               const std::set<uint64_t>& taken) const {
  const std::vector<CodeSpan>& spans = functions_.spans();
  const uint64_t origin = entry + static_cast<uint64_t>(EntryJump::short_jump);
  auto next = std::ranges::partition_point(spans, [&](const CodeSpan& span) {
    return span.code.start + 128 < origin + meter::jump_size;
  });
  for (; next != spans.end() && next->code.start < origin + 128 + meter::jump_size; ++next) {
    const uint64_t island = next->code.start - meter::jump_size;
    if (next == spans.begin() || island < (next - 1)->code.end) continue;
    const auto neighbour = taken.upper_bound(island - meter::jump_size);
    const bool is_taken = neighbour != taken.end() && *neighbour < next->code.start;
    if (!is_taken && is_dead_padding(*(next - 1), next->code.start)) return island;
  }
  return std::nullopt;
}

bool ModuleCode::reads_return_address(const CodeInstruction& instruction) const {
  const x86::Instruction& shape = instruction.shape;
  const x86::Access& operand = shape.operand;
  const bool is_read = std::ranges::any_of(
      std::span(shape.accesses, shape.access_count),
      [](const x86::Access& access) { return access.has_displacement && !access.modifies; });
  const bool is_in_frame = shape.modrm_offset != 0 && operand.index == x86::no_register &&
                           (operand.base == x86::rsp || operand.base == x86::rbp);
  const int64_t offset = instruction.placed().displacement();
  if (!is_read || !is_in_frame || offset < 0) return false;
  const auto rule = unwind::rule_for(frames_, instruction.address);
  return rule && rule->cfa.kind == unwind::RegisterRule::in_register &&
         rule->cfa.base ==
             (operand.base == x86::rsp ? unwind::stack_pointer : unwind::frame_pointer) &&
         rule->cfa.operand == offset + 8;
}

// Bytes that look like a branch are one only if decoding from their function's start agrees.
bool ModuleCode::is_foreign_branch(uint64_t address, uint64_t target, uint64_t entry) const {
  const CodeSpan* span = functions_.find(address);
  if (span == nullptr) return true;
  if (span->entry == entry) return false;
  const auto code = decode_range(file_, {span->code.start, address + 1});
  return code.empty() || code.back().end() <= address || code.back().target() == target;
}

std::set<uint64_t> ModuleCode::entered_from_outside(
    const std::map<uint64_t, std::vector<Detour>>& detours_by_entry) const {
  struct Middle {
    uint64_t start;
    uint64_t entry;
  };
  std::map<uint64_t, Middle> middles;  // by their end
  for (const auto& [entry, detours] : detours_by_entry) {
    for (const Detour& detour : detours)
      middles[detour.back().end()] = {detour[0].address + 1, entry};
  }
  AddressFilter filter;
  for (const auto& [end, middle] : middles) filter.add({middle.start, end});
  std::set<uint64_t> entered;
  const auto check = [&](uint64_t address, uint64_t target) {
    const auto middle = middles.upper_bound(target);
    if (middle == middles.end() || target < middle->second.start) return;
    const uint64_t entry = middle->second.entry;
    if (is_foreign_branch(address, target, entry)) entered.insert(entry);
  };
  for (const ElfSection& section : file_.sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0) continue;
    constexpr uint64_t short_reach = 132;
    const std::string_view bytes = file_.contents(section);
    const AddressRange range{section.header.sh_addr, section.header.sh_addr + bytes.size()};
    scan_for_branches<int32_t>(bytes, range.start, filter, check);
    for (const auto& [end, middle] : middles) {
      if (!range.contains(middle.start)) continue;
      const uint64_t from = middle.start - std::min(short_reach, middle.start - range.start);
      scan_for_branches<int8_t>(bytes.substr(from - range.start, end + short_reach - from), from,
                                filter, check);
    }
  }
  return entered;
}

}  // namespace tally

#include "collect/patch/patch_plan.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace tally {
namespace {

bool has_text_relocations(const ElfFile& file) {
  const Elf64_Phdr* segment = file.find_segment(PT_DYNAMIC);
  if (segment == nullptr) return false;
  std::string_view bytes = file.bytes_at(segment->p_vaddr).substr(0, segment->p_filesz);
  for (Elf64_Dyn entry{}; bytes.size() >= sizeof entry; bytes.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, bytes.data(), sizeof entry);
    if (entry.d_tag == DT_TEXTREL) return true;
  }
  return false;
}

void check_patchable(const ElfFile& file) {
  const auto is_writable_code = [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_W | PF_X)) == (PF_W | PF_X);
  };
  if (std::ranges::any_of(file.segments(), is_writable_code)) fail("its code is writable");
  if (has_text_relocations(file)) fail("the loader rewrites this module's code");
}

void refuse(PatchPlan& plan, const PatchedFunction& function, std::string reason) {
  if (!function.name.empty()) plan.refused.push_back({function.name, std::move(reason)});
}

// Islands come last, since the padding may be needed by the function before it.
std::map<uint64_t, std::vector<Detour>> plan_all_detours(
    PatchPlan& plan, const ModuleCode& code, std::map<uint64_t, PatchedFunction>& chosen) {
  std::map<uint64_t, std::vector<Detour>> detours;
  std::map<uint64_t, std::string> obstacles;
  std::set<uint64_t> jumps;
  const auto try_to_plan = [&](uint64_t entry, EntryJump jump) {
    try {
      check_patchable(plan.file);
      detours[entry] = plan_detours(code.body_of(entry), jump);
    } catch (const Error& error) {
      obstacles.try_emplace(entry, error.what());
      return false;
    }
    for (const Detour& detour : detours[entry]) jumps.insert(detour[0].address);
    return true;
  };
  for (const auto& [entry, function] : chosen) {
    if (code.is_cold_part(entry)) continue;
    try_to_plan(entry, function.is_diverted_at_entry() ? EntryJump::long_jump : EntryJump::none);
  }
  for (const auto& [entry, obstacle] : obstacles) {
    PatchedFunction& function = chosen[entry];
    if (function.is_diverted_at_entry()) function.island = code.island_for(entry, jumps);
    // A second detour, planned only now, might reach into the island.
    if (function.island && try_to_plan(entry, EntryJump::short_jump) &&
        detours[entry].size() == 1) {
      jumps.insert(*function.island);
    } else {
      detours.erase(entry);
      refuse(plan, function, obstacle);
    }
  }
  return detours;
}

}  // namespace

void plan_patches(PatchPlan& plan, const ElfFile* debug_file,
                  std::map<uint64_t, PatchedFunction> chosen, ReturnAddressLoads loads) {
  if (chosen.empty()) return;
  const ModuleCode code(plan.file, debug_file, loads);
  std::map<uint64_t, std::vector<Detour>> detours = plan_all_detours(plan, code, chosen);
  for (const uint64_t entry : code.entered_from_outside(detours)) {
    refuse(plan, chosen[entry], "other code jumps into its first bytes");
    detours.erase(entry);
  }
  for (auto& [entry, planned] : detours) {
    PatchedFunction& function = plan.functions.emplace_back(std::move(chosen[entry]));
    function.entry = entry;
    function.detours = std::move(planned);
  }
}

AddressRange loaded_range(const ElfFile& file, uint64_t bias) {
  AddressRange range{UINT64_MAX, 0};
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    range.start = std::min(range.start, bias + segment.p_vaddr);
    range.end = std::max(range.end, bias + segment.p_vaddr + segment.p_memsz);
  }
  return range;
}

}  // namespace tally

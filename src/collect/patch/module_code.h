#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collect/patch/detours.h"
#include "symbols/function_map.h"
#include "unwind/frame_table.h"

namespace tally {

// What becomes of a function's own loads of its return address, which a patch may have replaced.
enum class ReturnAddressLoads : uint8_t { corrected, left_alone };

// What patching has to know about the functions of one file. Both files must outlive it.
class ModuleCode {
public:
  ModuleCode(const ElfFile& file, const ElfFile* debug_file, ReturnAddressLoads loads);

  bool is_cold_part(uint64_t address) const;

  // Throws an Error with the reason if the function cannot be understood, or is not entered with
  // a return address on top of the stack.
  FunctionBody body_of(uint64_t entry) const;

  // Five bytes of padding between functions that never runs, within a short jump of the entry, and
  // clear of the five bytes at each of `taken`.
  std::optional<uint64_t> island_for(uint64_t entry, const std::set<uint64_t>& taken) const;

  // Those functions into the middle of whose detours some other code jumps.
  std::set<uint64_t> entered_from_outside(
      const std::map<uint64_t, std::vector<Detour>>& detours_by_entry) const;

private:
  bool is_entered_by_call(const CodeSpan& span) const;
  bool is_dead_padding(const CodeSpan& before, uint64_t end) const;
  void add_padding(FunctionBody& body) const;
  bool reads_return_address(const CodeInstruction& instruction) const;
  bool is_foreign_branch(uint64_t address, uint64_t target, uint64_t entry) const;

  const ElfFile& file_;
  ReturnAddressLoads loads_;
  FunctionMap functions_;
  std::unordered_multimap<uint64_t, AddressRange> cold_parts_;  // by entry
  unwind::FrameTable frames_;
  std::vector<unwind::IndexEntry> frame_index_;
};

}  // namespace tally

#include "symbols/lines/module_run.h"

#include <algorithm>

namespace tally {
namespace {

template <typename Row>
std::span<const Row> rows_in(const std::vector<Row>& rows, AddressRange code) {
  const auto first = std::ranges::lower_bound(rows, code.start, {}, &Row::address);
  return {first, std::ranges::lower_bound(first, rows.end(), code.end, {}, &Row::address)};
}

template <typename Row>
void sort_by_address(std::vector<Row>& rows) {
  if (!std::ranges::is_sorted(rows, {}, &Row::address)) {
    std::ranges::stable_sort(rows, {}, &Row::address);
  }
}

}  // namespace

ModuleRun::ModuleRun(const Profile& profile, ModuleId module, size_t event, const ElfFile& file,
                     const FunctionMap& functions)
    : binary(file), map(functions) {
  std::vector<uint64_t> counts(profile.locations.size());  // over all threads
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    if (const LocationId id = profile.self_costs.key(row).location)
      counts[id.index] += profile.self_costs.values(row)[event];
  }
  for (const Location& location : profile.locations) {
    const uint64_t count = counts[profile.locations.id_of(location).index];
    if (count > 0 && location.module == module) instructions_.push_back({location.address, count});
  }
  sort_by_address(instructions_);
  size_t kept = 0;  // an address may have several locations
  for (const Instruction& instruction : instructions_) {
    if (kept > 0 && instructions_[kept - 1].address == instruction.address) {
      instructions_[kept - 1].count += instruction.count;
    } else {
      instructions_[kept++] = instruction;
    }
  }
  instructions_.resize(kept);

  for (const BranchEdge& edge : profile.branches) {
    const Location& from = profile.locations[edge.from];
    const Location& to = profile.locations[edge.to];
    if (from.module != module || to.module != module) continue;
    edges_.push_back({from.address, to.address, edge.count, edge.kind == BranchKind::not_taken});
  }
  sort_by_address(edges_);
}

std::span<const ModuleRun::Instruction> ModuleRun::instructions_in(AddressRange code) const {
  return rows_in(instructions_, code);
}

std::span<const ModuleRun::Edge> ModuleRun::edges_from(AddressRange code) const {
  return rows_in(edges_, code);
}

std::vector<SpanRows> split_into_spans(std::span<const LinePart> parts, const FunctionMap& map) {
  std::vector<SpanRows> spans;
  for (auto first = parts.begin(); first != parts.end();) {
    const CodeSpan* span = map.find(first->row->code.start);
    const auto end = std::find_if(first + 1, parts.end(), [&](const LinePart& part) {
      return span == nullptr || !span->code.contains(part.row->code.start);
    });
    if (span != nullptr) spans.push_back({span, {first, end}});
    first = end;
  }
  return spans;
}

}  // namespace tally

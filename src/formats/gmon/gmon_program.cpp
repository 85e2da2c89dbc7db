#include "formats/gmon/gmon_program.h"

#include <algorithm>

#include "base/error.h"
#include "processor/instruction_set.h"
#include "symbols/debug_file.h"

namespace tally {
namespace {

// Histograms measure addresses in these.
constexpr uint64_t histogram_unit = 2;
// glibc rounds a caller's address down to a multiple of this.
constexpr uint64_t caller_granule = 16;

uint64_t code_before(const ElfFile& binary, uint64_t address) {
  return binary.word_at(address - sizeof address);
}

const processor::InstructionSet* instructions_of(const std::optional<ElfFile>& binary) {
  return binary ? processor::instruction_set(binary->header().e_machine) : nullptr;
}

AddressRange bin_addresses(const GmonData::Range& range, uint32_t bin) {
  const auto edge = [&](uint64_t index) {
    const auto units = static_cast<__uint128_t>((range.high - range.low) / histogram_unit);
    return range.low + static_cast<uint64_t>(units * index / range.bins) * histogram_unit;
  };
  return {edge(bin), std::max(edge(bin + uint64_t{1}), edge(bin) + 1)};
}

}  // namespace

GmonProgram::GmonProgram(const std::string& path) {
  if (path.empty()) return;
  binary_.emplace(path);
  debug_file_ = find_debug_file(*binary_);
  functions_ = FunctionMap(*binary_, debug_file_ ? &*debug_file_ : nullptr);
}

void GmonProgram::check(std::string_view name, const GmonData& data) const {
  const auto* instructions = instructions_of(binary_);
  if (!binary_ || instructions == nullptr) return;
  // An arc leads to the return address of the callee's call of mcount.
  const bool fits = std::ranges::all_of(data.arcs, [&](const auto& arc) {
    return instructions->ends_with_call(code_before(*binary_, arc.first.second));
  });
  if (!fits) {
    fail("{}: its calls do not fit {}: it is of another program or build", name, binary_->path());
  }
}

uint64_t GmonProgram::function_at(uint64_t address) const {
  if (const CodeSpan* span = functions_.find(address)) return span->entry;
  const auto gap = functions_.gap_around(address);
  return gap ? gap->start : address;
}

// Rounding may have moved the caller's address into the function before, so look for the call.
uint64_t GmonProgram::call_site(uint64_t from, uint64_t callee) const {
  if (!binary_) return from;
  const auto* instructions = instructions_of(binary_);
  for (uint64_t end = from; instructions != nullptr && end < from + caller_granule; ++end) {
    if (instructions->target_of_call(code_before(*binary_, end), end) == callee) return end - 1;
  }
  for (uint64_t site = from; site < from + caller_granule; ++site) {
    if (functions_.find(site) != nullptr) return site;
  }
  return from;
}

// Padding between functions never runs, so it gets no share.
void GmonProgram::share_bin(AddressRange bin, uint64_t samples,
                            std::vector<GmonSamples>& shares) const {
  const size_t first = shares.size();
  const std::vector<CodeSpan>& spans = functions_.spans();
  double units = 0;
  for (auto span = std::ranges::upper_bound(spans, bin.start, {},
                                            [](const CodeSpan& row) { return row.code.end; });
       span != spans.end() && span->code.start < bin.end; ++span) {
    const uint64_t start = std::max(bin.start, span->code.start);
    const uint64_t end = span + 1 != spans.end() ? std::min(bin.end, span[1].code.start) : bin.end;
    const uint64_t width = end / histogram_unit - start / histogram_unit;
    if (width == 0) continue;
    shares.push_back({span->entry, start, static_cast<double>(width)});
    units += static_cast<double>(width);
  }
  for (size_t i = first; i < shares.size(); ++i) {
    shares[i].samples *= static_cast<double>(samples) / units;
  }
  if (shares.size() == first) {
    shares.push_back({function_at(bin.start), bin.start, static_cast<double>(samples)});
  }
}

std::vector<GmonSamples> GmonProgram::samples(const GmonData& data) const {
  std::vector<GmonSamples> shares;
  for (const auto& [range, bins] : data.histograms) {
    for (const auto& [bin, samples] : bins) share_bin(bin_addresses(range, bin), samples, shares);
  }
  return shares;
}

std::vector<GmonCalls> GmonProgram::calls(const GmonData& data) const {
  std::vector<GmonCalls> calls;
  for (const auto& [ends, count] : data.arcs) {
    const uint64_t callee = function_at(ends.second);
    const uint64_t site = call_site(ends.first, callee);
    if (count != 0) calls.push_back({function_at(site), site, callee, count});
  }
  return calls;
}

}  // namespace tally

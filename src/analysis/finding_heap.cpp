// The usual causes of a heap's costs.

#include <fmt/core.h>

#include "analysis/findings.h"
#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

// What one site's figures say.
class HeapSymptoms {
public:
  HeapSymptoms(const Profile& profile, const std::vector<uint64_t>& totals, const HeapSite& site)
      : profile_(profile), totals_(totals), site_(site) {}

  std::optional<Finding::Reason> regrowth() const {
    constexpr uint64_t fewest_regrowths = 4;
    constexpr uint64_t fewest_bytes = 4096;
    const uint64_t outgrown = site_.outgrown_bytes;
    if (site_.regrowths < fewest_regrowths || outgrown < fewest_bytes ||
        outgrown < cost(heap_event::allocated_bytes) / 4 ||
        outgrown < total(heap_event::allocated_bytes) / 200)
      return std::nullopt;
    return {
        {"reserve", fmt::format("{} outgrew a block {}, leaving {} behind; reserve its size first",
                                place(), counted(site_.regrowths, "time"), in_bytes(outgrown))}};
  }

  std::optional<Finding::Reason> churn() const {
    constexpr uint64_t fewest_blocks = 100;
    constexpr uint64_t brief = 10'000;  // nanoseconds
    const uint64_t blocks = cost(heap_event::allocations);
    const uint64_t temporary = cost(heap_event::temporary_allocations);
    uint64_t short_lived = 0;
    for (const HeapSite::Range& range : site_.lifetimes)
      short_lived += range.most < brief ? range.blocks : 0;
    const bool is_temporary = temporary >= blocks / 2;
    if (blocks < fewest_blocks || blocks < total(heap_event::allocations) / 50 ||
        site_.regrowths >= blocks / 2 || (!is_temporary && short_lived < blocks - blocks / 10))
      return std::nullopt;
    return {
        {"short-lived", fmt::format("{} of the {} of {} are freed {}; reuse one across the loop",
                                    format_share(is_temporary ? temporary : short_lived, blocks),
                                    counted(blocks, "block"), place(),
                                    is_temporary ? "before the next allocation" : "within 10 us")}};
  }

  std::optional<Finding::Reason> leak() const {
    const uint64_t leaked = cost(heap_event::leaked_bytes);
    if (leaked == 0 || leaked < total(heap_event::leaked_bytes) / 10) return std::nullopt;
    const bool has_exited =
        std::ranges::any_of(profile_.runs, [](auto& run) { return !!run.exit_code; });
    return {{has_exited ? "leak" : "live",
             fmt::format("{} from {} {}", in_bytes(leaked), place(),
                         has_exited ? "is never freed" : "is still in use")}};
  }

  std::optional<Finding::Reason> peak() const {
    const uint64_t held = cost(heap_event::peak_bytes);
    if (held == 0 || held < total(heap_event::peak_bytes) / 4) return std::nullopt;
    return {
        {"peak", fmt::format("{} holds {}, {} of the heap at its largest", place(), in_bytes(held),
                             format_share(held, total(heap_event::peak_bytes)))}};
  }

private:
  uint64_t cost(const char* name) const {
    const std::optional<size_t> event = profile_.find_event(name);
    return event ? site_.costs[*event] : 0;
  }
  uint64_t total(const char* name) const {
    const std::optional<size_t> event = profile_.find_event(name);
    return event ? totals_[*event] : 0;
  }
  static std::string in_bytes(uint64_t bytes) { return format_cost(bytes, {.unit = "bytes"}); }
  std::string place() const {
    if (!site_.file || site_.line == 0) return profile_.functions[site_.function].name;
    return fmt::format("{}:{}", base_name(path_of(profile_, site_.file)), site_.line);
  }

  const Profile& profile_;
  const std::vector<uint64_t>& totals_;
  const HeapSite& site_;
};

}  // namespace

void Findings::explain_heap(Finding& finding) const {
  if (!heap_sites_) return;
  constexpr size_t most_of_a_kind = 2;
  const std::vector<uint32_t> order = heap_sites_->ranked(0);
  for (const auto symptom :
       {&HeapSymptoms::regrowth, &HeapSymptoms::churn, &HeapSymptoms::leak, &HeapSymptoms::peak}) {
    size_t found = 0;
    for (const uint32_t number : order) {
      const HeapSite& site = heap_sites_->all[number];
      if (site.function != finding.function || found == most_of_a_kind) continue;
      if (const auto reason = (HeapSymptoms(profile_, costs_.totals, site).*symptom)()) {
        finding.reasons.push_back(*reason);
        ++found;
      }
    }
  }
}

std::vector<FunctionId> Findings::heap_suspects() const {
  std::vector<FunctionId> suspects;
  if (!heap_sites_) return suspects;
  for (const char* name :
       {heap_event::leaked_bytes, heap_event::allocations, heap_event::peak_bytes}) {
    const std::optional<size_t> event = profile_.find_event(name);
    const std::vector<uint32_t> order =
        event ? heap_sites_->ranked(*event) : std::vector<uint32_t>();
    if (!order.empty()) suspects.push_back(heap_sites_->all[order[0]].function);
  }
  return suspects;
}

}  // namespace tally

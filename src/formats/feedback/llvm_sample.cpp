#include <algorithm>

#include "base/error.h"
#include "formats/feedback/feedback.h"
#include "formats/feedback/source_counts.h"

namespace tally {
namespace {

// Clang packs several numbers into a discriminator, each in 1, 7 or 14 bits.
uint32_t take_packed_number(uint32_t& bits) {
  const uint32_t field = bits >> 1;
  const bool is_zero = (bits & 1) != 0;
  const bool is_wide = (field & 0x20) != 0;
  bits >>= is_zero ? 1 : is_wide ? 14 : 7;
  return is_zero ? 0 : (field & 0x1f) | (is_wide ? field >> 1 & 0xfe0 : 0);
}

Discriminator decode_clang_discriminator(uint32_t bits) {
  const uint32_t base = take_packed_number(bits);
  return {base, std::max(take_packed_number(bits), 1U)};
}

std::string offset_text(SourceOffset offset) {
  return offset.discriminator == 0 ? std::to_string(offset.lines)
                                   : fmt::format("{}.{}", offset.lines, offset.discriminator);
}

// The format has no quoting.
bool is_plain_word(std::string_view symbol) {
  return !symbol.starts_with('#') && !symbol.starts_with('[') &&
         std::ranges::none_of(symbol, [](unsigned char c) { return c <= ' ' || c == ':'; }) &&
         (symbol[0] < '0' || symbol[0] > '9');
}

bool has_discriminators(const SourceCounts& counts) {
  return std::ranges::any_of(counts, [](const auto& function) {
    return std::ranges::any_of(function.second.body,
                               [](const auto& place) { return place.first.discriminator != 0; });
  });
}

// Clang numbers the blocks and calls of each line when it uses a profile, but not in a plain
// build. Without counts under those numbers, it would take hot calls for cold ones.
void repeat_for_each_block(Instance& instance) {
  constexpr uint32_t usual_blocks_per_line = 7;
  for (const auto& [offset, place] : std::map(instance.body)) {
    for (uint32_t block = 1; block < usual_blocks_per_line; ++block) {
      instance.body[{offset.lines, block}].count = place.count;
    }
  }
}

void append_llvm_function(std::string& text, const std::string& symbol, const Instance& instance) {
  text += fmt::format("{}:{}:{}\n", symbol, instance.total(), instance.entries);
  for (const auto& [offset, place] : instance.body) {
    text += fmt::format(" {}: {}", offset_text(offset), place.count);
    for (const auto& [callee, calls] : place.callees) {
      if (is_plain_word(callee)) text += fmt::format(" {}:{}", callee, calls);
    }
    text += '\n';
  }
}

}  // namespace

std::string write_llvm_sample(const Profile& profile, const ExportOptions& options) {
  const std::vector<Target> targets = feedback_targets(profile, options.binary);
  SourceCounts counts = source_counts(profile, targets, decode_clang_discriminator);
  add_unexecuted_lines(counts, targets, decode_clang_discriminator);
  // Clang would repeat the plain build's inlining. Left to choose by the counts, it does better.
  counts = without_inlining(counts);
  const bool is_plain_build = !has_discriminators(counts);
  std::string text;
  for (auto& [symbol, instance] : counts) {
    if (is_plain_build) repeat_for_each_block(instance);
    if (is_plain_word(symbol)) append_llvm_function(text, symbol, instance);
  }
  return text;
}

}  // namespace tally

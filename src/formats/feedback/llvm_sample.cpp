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

void append_llvm_instance(std::string& text, const Instance& instance, size_t depth) {
  const std::string indent(depth, ' ');
  for (const auto& [offset, place] : instance.body) {
    text += fmt::format("{}{}: {}", indent, offset_text(offset), place.count);
    for (const auto& [callee, calls] : place.callees) {
      if (is_plain_word(callee)) text += fmt::format(" {}:{}", callee, calls);
    }
    text += '\n';
  }
  for (const auto& [call, copy] : instance.inlined) {
    if (!is_plain_word(call.second)) continue;
    text +=
        fmt::format("{}{}: {}:{}\n", indent, offset_text(call.first), call.second, copy.total());
    append_llvm_instance(text, copy, depth + 1);
  }
}

}  // namespace

std::string write_llvm_sample(const Profile& profile, const ExportOptions& options) {
  const std::vector<Target> targets = feedback_targets(profile, options.binary);
  std::string text;
  for (const auto& [symbol, instance] :
       source_counts(profile, targets, decode_clang_discriminator)) {
    if (!is_plain_word(symbol)) continue;
    text += fmt::format("{}:{}:{}\n", symbol, instance.total(), instance.entries);
    append_llvm_instance(text, instance, 1);
  }
  return text;
}

}  // namespace tally

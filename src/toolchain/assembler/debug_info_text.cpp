#include "toolchain/assembler/debug_info_text.h"

#include <algorithm>
#include <span>

#include "base/reader.h"

namespace tally {
namespace {

constexpr uint64_t tag_inlined_subroutine = 0x1d;
enum AttributeName : uint8_t {
  at_name = 0x03,
  at_high_pc = 0x12,
  at_ranges = 0x55,
  at_call_column = 0x57,
  at_call_file = 0x58,
  at_call_line = 0x59,
};
enum AttributeForm : uint8_t {
  form_block2 = 0x03,
  form_block4 = 0x04,
  form_block = 0x09,
  form_block1 = 0x0a,
  form_exprloc = 0x18,
  form_flag_present = 0x19,
};

struct AbbreviationText {
  uint64_t tag = 0;
  std::vector<std::pair<uint64_t, uint64_t>> attributes;  // name and form
};

// Past the end it gives empty directives, which read as 0.
class DirectiveStream {
public:
  explicit DirectiveStream(std::span<const Statement> directives) : rest_(directives) {}

  bool at_end() const { return rest_.empty(); }

  Statement next() {
    if (at_end()) return {};
    const Statement directive = rest_.front();
    rest_ = rest_.subspan(1);
    return directive;
  }

  uint64_t number() {
    Statement directive = next();
    if (!directive.operands.starts_with('"')) return take_number(directive.operands);
    // Clang writes a LEB128 number of several bytes as a string.
    const std::string bytes = take_string(directive.operands) + '\0';
    return Reader("debug information", bytes).unsigned_leb();
  }

  void skip_bytes(uint64_t size) {
    while (size > 0 && !at_end()) size -= std::min(size, size_of(next()));
  }

private:
  static uint64_t size_of(Statement directive) {
    const std::string_view word = directive.word;
    if (word == ".value" || word == ".short" || word == ".hword" || word == ".2byte") return 2;
    if (word == ".long" || word == ".4byte" || word == ".word") return 4;  // as on AArch64
    if (word == ".quad" || word == ".xword" || word == ".8byte") return 8;
    if (word == ".ascii") return take_string(directive.operands).size();
    if (word == ".asciz" || word == ".string") return take_string(directive.operands).size() + 1;
    if (word == ".zero") return take_number(directive.operands);
    if (!word.ends_with("leb128")) return 1;
    const bool is_negative = directive.operands.starts_with('-');
    directive.operands.remove_prefix(is_negative ? 1 : 0);
    uint64_t bits = take_number(directive.operands) - (is_negative ? 1 : 0);
    uint64_t size = 1;
    for (bits >>= word == ".sleb128" ? 6 : 7; bits != 0; bits >>= 7) ++size;
    return size;
  }

  std::span<const Statement> rest_;
};

std::unordered_map<uint64_t, AbbreviationText> read_abbreviation_text(DirectiveStream stream) {
  std::unordered_map<uint64_t, AbbreviationText> abbreviations;
  while (const uint64_t code = stream.number()) {
    AbbreviationText& abbreviation = abbreviations[code];
    abbreviation.tag = stream.number();
    stream.next();  // whether it has children
    while (const uint64_t name = stream.number()) {
      abbreviation.attributes.emplace_back(name, stream.number());
    }
    stream.next();
  }
  return abbreviations;
}

// Empty for another version of DWARF.
DirectiveStream first_entry(std::span<const Statement> unit) {
  constexpr size_t header_fields = 4;  // length, version, abbreviations, size of an address
  const bool is_known =
      unit.size() >= header_fields && DirectiveStream(unit.subspan(1)).number() == 4;
  return DirectiveStream(unit.subspan(is_known ? header_fields : unit.size()));
}

std::string_view read_attribute_text(DirectiveStream& stream, uint64_t form) {
  switch (form) {
    case form_flag_present:
      return {};
    case form_block:
    case form_block1:
    case form_block2:
    case form_block4:
    case form_exprloc:
      stream.skip_bytes(stream.number());
      return {};
    default:
      return stream.next().operands;
  }
}

}  // namespace

void DebugInfoText::add_label(std::string_view section, std::string_view label) {
  if (section == ".debug_ranges") range_lists_[label] = range_bounds_.size();
  if (section == ".debug_str") strings_.emplace_back(label, "");
}

void DebugInfoText::add_data(std::string_view section, const Statement& directive) {
  if (section == ".debug_info") entries_.push_back(directive);
  if (section == ".debug_abbrev") abbreviations_.push_back(directive);
  if (section == ".debug_ranges") range_bounds_.push_back(directive);
  if (section == ".debug_str" && !strings_.empty()) strings_.back().second = directive.operands;
}

std::string DebugInfoText::unit_name() const {
  auto abbreviations = read_abbreviation_text(DirectiveStream(abbreviations_));
  DirectiveStream stream = first_entry(entries_);
  for (const auto& [name, form] : abbreviations[stream.number()].attributes) {
    std::string_view value = read_attribute_text(stream, form);
    if (name != at_name) continue;
    for (const auto& [label, operands] : strings_) {
      if (label == value) value = operands;
    }
    return take_string(value);
  }
  return {};
}

std::vector<InlinedRange> DebugInfoText::inlined_ranges() const {
  const auto abbreviations = read_abbreviation_text(DirectiveStream(abbreviations_));
  std::vector<InlinedRange> ranges;
  DirectiveStream stream = first_entry(entries_);
  for (uint32_t call = 1; !stream.at_end(); ++call) {
    const uint64_t code = stream.number();
    if (code == 0) continue;
    const auto abbreviation = abbreviations.find(code);
    if (abbreviation == abbreviations.end()) break;
    const size_t first_range = ranges.size();
    SourcePoint site;
    for (const auto& [name, form] : abbreviation->second.attributes) {
      std::string_view value = read_attribute_text(stream, form);
      if (abbreviation->second.tag != tag_inlined_subroutine) continue;
      if (name == at_ranges) add_range_list(call, value, ranges);
      if (name == at_high_pc) {
        const Difference length = Difference::of(value);
        ranges.push_back({call, length.right, length.left});
      }
      if (name == at_call_file) site.file = static_cast<uint32_t>(take_number(value));
      if (name == at_call_line) site.line = static_cast<uint32_t>(take_number(value));
      if (name == at_call_column) site.column = static_cast<uint32_t>(take_number(value));
    }
    if (first_range < ranges.size()) ranges[first_range].site = site;
  }
  return ranges;
}

// `reference` is "LABEL" or "LABEL+OFFSET".
void DebugInfoText::add_range_list(uint32_t call, std::string_view reference,
                                   std::vector<InlinedRange>& ranges) const {
  const auto list = range_lists_.find(take_symbol(reference));
  if (list == range_lists_.end()) return;
  if (reference.starts_with('+')) reference.remove_prefix(1);
  for (size_t at = list->second + take_number(reference) / 8; at + 1 < range_bounds_.size();
       at += 2) {
    const std::string_view start = Difference::of(range_bounds_[at].operands).left;
    if (start == "0") break;
    ranges.push_back({call, start, Difference::of(range_bounds_[at + 1].operands).left});
  }
}

}  // namespace tally

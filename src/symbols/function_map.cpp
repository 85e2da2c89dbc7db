#include "symbols/function_map.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <unordered_map>

#include "processor/instruction_set.h"
#include "symbols/debug_file.h"
#include "symbols/disk_cache.h"
#include "symbols/frame_ranges.h"
#include "symbols/go_tables.h"
#include "symbols/plt.h"
#include "symbols/ranges.h"

namespace tally {
namespace {

using SpanKind = CodeSpan::Kind;

std::vector<AddressRange> code_sections(const ElfFile& binary) {
  std::vector<AddressRange> ranges;
  for (const ElfSection& section : binary.sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) != 0) ranges.push_back(section.addresses());
  }
  if (!ranges.empty()) return ranges;
  for (const Elf64_Phdr& segment : binary.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    ranges.push_back({segment.p_vaddr, segment.p_vaddr + segment.p_memsz});
  }
  return ranges;
}

const AddressRange* range_holding(const std::vector<AddressRange>& ranges, uint64_t address) {
  const auto found = std::ranges::find_if(
      ranges, [address](const AddressRange& range) { return range.contains(address); });
  return found == ranges.end() ? nullptr : &*found;
}

// Lower is better: the name that a programmer would have written.
auto alias_rank(const ElfSymbol& symbol) {
  const bool is_outdated = symbol.is_old_version || symbol.name == "index" ||
                           symbol.name == "rindex" || symbol.name == "bcmp";
  return std::tuple(symbol.type != STT_FUNC, is_outdated, symbol.binding == STB_LOCAL,
                    symbol.name.find_first_not_of('_'), symbol.binding == STB_WEAK,
                    symbol.name.size(), symbol.name);
}

// "f" for "f.cold" and "f.cold.2"; empty for any other name.
std::string_view hot_name(std::string_view name) {
  constexpr std::string_view mark = ".cold";
  const size_t at = name.find(mark);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = name.substr(at + mark.size());
  return rest.empty() || rest.starts_with('.') ? name.substr(0, at) : std::string_view();
}

// Whether a symbol may be that of another function, whose code was the same. C libraries give a
// function several names on purpose: weak, reserved and outdated ones.
bool may_be_folded(const ElfSymbol& symbol) {
  if (symbol.type != STT_FUNC || symbol.size == 0 || symbol.is_old_version) return false;
  const std::string_view name = symbol.name;
  const bool is_mangled = name.starts_with("_Z") || name.starts_with("_R") ||
                          name.find("_MOD_") != std::string_view::npos;
  return is_mangled ||
         (symbol.binding != STB_WEAK && !name.starts_with("__") && !name.starts_with("_IO_"));
}

// One span per address that has symbols. Those without a size are left empty.
std::vector<CodeSpan> symbol_spans(const std::vector<ElfSymbol>& symbols,
                                   std::vector<FunctionMap::Alias>& aliases) {
  std::vector<std::pair<uint64_t, const ElfSymbol*>> sorted;
  sorted.reserve(symbols.size());
  for (const ElfSymbol& symbol : symbols) sorted.emplace_back(symbol.address, &symbol);
  std::ranges::stable_sort(sorted, {}, &std::pair<uint64_t, const ElfSymbol*>::first);

  std::vector<CodeSpan> spans;
  for (size_t next = 0; next < sorted.size();) {
    const size_t start = next;
    const auto [address, first] = sorted[next];
    const ElfSymbol* best = first;
    uint64_t size = first->size;
    for (++next; next < sorted.size() && sorted[next].first == address; ++next) {
      const ElfSymbol* alias = sorted[next].second;
      if (alias_rank(*alias) < alias_rank(*best)) best = alias;
      size = std::max(size, alias->size);
    }
    for (const auto& [same_address, alias] : std::span(sorted).subspan(start, next - start)) {
      if (alias != best && alias->size == best->size && may_be_folded(*alias) &&
          alias->name != best->name) {
        aliases.push_back({address, alias->name});
      }
    }
    const bool is_label = best->type == STT_NOTYPE && size == 0;
    if (is_label && !spans.empty() && spans.back().code.contains(address)) continue;
    const SpanKind kind = best->type == STT_GNU_IFUNC              ? SpanKind::resolver
                          : is_label && best->binding == STB_LOCAL ? SpanKind::fragment
                          : hot_name(best->name).empty()           ? SpanKind::function
                                                                   : SpanKind::fragment;
    spans.push_back({{address, address + std::min(size, ~address)}, address, best->name, kind});
  }
  return spans;
}

// Points each "f.cold" at f. Of several static functions named f, its own is the nearest in the
// table, which keeps an object file's symbols together.
void attach_cold_parts(const std::vector<ElfSymbol>& symbols, std::vector<CodeSpan>& spans) {
  std::unordered_multimap<std::string_view, const ElfSymbol*> cold_parts;
  for (const ElfSymbol& symbol : symbols) {
    if (const auto name = hot_name(symbol.name); !name.empty()) cold_parts.emplace(name, &symbol);
  }
  if (cold_parts.empty()) return;
  std::unordered_map<const ElfSymbol*, const ElfSymbol*> owners;
  for (const ElfSymbol& symbol : symbols) {
    for (auto [part, end] = cold_parts.equal_range(symbol.name); part != end; ++part) {
      const ElfSymbol* cold = part->second;
      const ElfSymbol*& owner = owners[cold];
      if (owner == nullptr || std::abs(&symbol - cold) < std::abs(owner - cold)) owner = &symbol;
    }
  }
  for (const auto& [cold, owner] : owners) {
    CodeSpan* span = row_before(spans, cold->address);
    if (span != nullptr && span->kind == SpanKind::fragment) span->entry = owner->address;
  }
}

void sort_in(std::vector<CodeSpan>& spans, const std::vector<CodeSpan>& more) {
  const auto middle = spans.insert(spans.end(), more.begin(), more.end());
  std::ranges::inplace_merge(spans, middle, {}, start_of);
}

// Adds what only .eh_frame knows: stripped functions, and the ends of symbols without a size.
void add_frame_spans(const ElfFile& binary, std::vector<CodeSpan>& spans) {
  const std::vector<AddressRange> plt = plt_ranges(binary);
  std::vector<FrameRange> frames = read_frame_ranges(binary);
  std::ranges::stable_sort(frames, {}, [](const FrameRange& frame) { return frame.code.start; });
  std::vector<CodeSpan> unnamed;
  size_t next = 0;
  for (const FrameRange& frame : frames) {
    while (next < spans.size() && spans[next].code.start <= frame.code.start) ++next;
    CodeSpan* named = next > 0 ? &spans[next - 1] : nullptr;
    if (named != nullptr && named->code.start == frame.code.start) {
      const bool is_label = named->code.end == named->code.start;
      if (is_label) named->code = frame.code;
      if (is_label && hot_name(named->symbol).empty() && named->kind == SpanKind::fragment) {
        named->kind = SpanKind::function;
      }
      // The order of .eh_frame is surer than a name, which static functions may share.
      if (named->kind == SpanKind::fragment && frame.cold_part_of != 0) {
        named->entry = frame.cold_part_of;
      }
    } else if ((named == nullptr || !named->code.contains(frame.code.start)) &&
               range_holding(plt, frame.code.start) == nullptr) {
      const bool is_cold = frame.cold_part_of != 0;
      unnamed.push_back(
          {frame.code,
           is_cold ? frame.cold_part_of : frame.code.start,
           {},
           is_cold || frame.starts_mid_frame ? SpanKind::fragment : SpanKind::function});
    }
  }
  sort_in(spans, unnamed);
}

std::vector<CodeSpan> stub_spans(const ElfFile& binary, const std::vector<ElfSymbol>& symbols) {
  std::unordered_map<uint64_t, const ElfSymbol*> resolvers;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.type != STT_GNU_IFUNC) continue;
    const ElfSymbol*& best = resolvers[symbol.address];
    if (best == nullptr || alias_rank(symbol) < alias_rank(*best)) best = &symbol;
  }
  std::vector<CodeSpan> spans;
  for (const PltStub& stub : read_plt_stubs(binary)) {
    const auto resolver = resolvers.find(stub.resolver);
    const auto target = resolver != resolvers.end() ? resolver->second->name : stub.target;
    spans.push_back({stub.code, stub.code.start, target, SpanKind::plt_stub});
  }
  return spans;
}

// A symbol without a size reaches to the next span. A local label continues such a symbol.
void close_open_spans(std::vector<CodeSpan>& spans, const std::vector<AddressRange>& sections) {
  const CodeSpan* open = nullptr;
  for (size_t i = 0; i < spans.size(); ++i) {
    CodeSpan& span = spans[i];
    const AddressRange* section = range_holding(sections, span.code.start);
    if (span.code.end != span.code.start || section == nullptr) {
      open = nullptr;
      continue;
    }
    span.code.end =
        std::min(section->end, i + 1 < spans.size() ? spans[i + 1].code.start : UINT64_MAX);
    const bool is_label = span.kind == SpanKind::fragment && span.entry == span.code.start;
    if (is_label && open != nullptr && open->code.end == span.code.start) span.entry = open->entry;
    open = &span;
  }
}

// The code that no span holds, without what is short enough to be padding.
std::vector<processor::CodeStretch> unclaimed_code(const ElfFile& binary,
                                                   std::vector<AddressRange> sections,
                                                   const std::vector<CodeSpan>& spans) {
  constexpr uint64_t most_padding = 15;
  std::ranges::sort(sections, {}, &AddressRange::start);
  std::vector<processor::CodeStretch> stretches;
  uint64_t done = 0;
  const auto add_up_to = [&](uint64_t end, const AddressRange& section) {
    if (end > done && (end - done > most_padding || done == section.start)) {
      stretches.push_back({done, binary.bytes_at(done).substr(0, end - done)});
    }
    done = std::max(done, end);
  };
  auto span = spans.begin();
  for (const AddressRange& section : sections) {
    done = std::max(done, section.start);
    for (; span != spans.end() && span->code.start < section.end; ++span) {
      add_up_to(span->code.start, section);
      done = std::max(done, span->code.end);
    }
    add_up_to(section.end, section);
  }
  return stretches;
}

// They are left open.
void add_guessed_spans(const ElfFile& binary, const std::vector<AddressRange>& sections,
                       std::vector<CodeSpan>& spans) {
  const auto* instructions = processor::instruction_set(binary.header().e_machine);
  if (instructions == nullptr) return;
  std::vector<CodeSpan> guessed;
  for (const uint64_t start :
       instructions->guess_function_starts(unclaimed_code(binary, sections, spans))) {
    const CodeSpan* before = row_before(spans, start);
    if (before == nullptr || before->code.start != start)
      guessed.push_back({{start, start}, start});
  }
  sort_in(spans, guessed);
}

}  // namespace

std::vector<ElfSymbol> code_symbols(const ElfFile& binary, const ElfFile* debug_file) {
  std::vector<ElfSymbol> symbols;
  if (debug_file != nullptr) symbols = debug_file->symbols(SHT_SYMTAB);
  if (symbols.empty()) symbols = binary.symbols(SHT_SYMTAB);
  if (symbols.empty()) symbols = go_functions(binary);
  const std::vector<ElfSymbol> exported = binary.symbols(SHT_DYNSYM);
  symbols.insert(symbols.end(), exported.begin(), exported.end());

  const std::vector<AddressRange> sections = code_sections(binary);
  const std::vector<AddressRange> plt = plt_ranges(binary);
  std::erase_if(symbols, [&](const ElfSymbol& symbol) {
    const bool may_be_code =
        symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE;
    return !may_be_code || symbol.section == SHN_UNDEF || symbol.section == SHN_ABS ||
           symbol.name.empty() || symbol.name.starts_with('.') ||
           range_holding(sections, symbol.address) == nullptr ||
           range_holding(plt, symbol.address) != nullptr;
  });
  return symbols;
}

FunctionMap::FunctionMap(const ElfFile& binary, const ElfFile* debug_file)
    : sections_(code_sections(binary)) {
  constexpr size_t smallest_cached = 128 << 10;
  if (binary.bytes().size() < smallest_cached) {
    work_out(binary, debug_file);
    return;
  }
  CacheEntry cache("functions", {&binary, debug_file});
  if (const std::optional<std::string> record = cache.find(0)) {
    read_record(*record);
    return;
  }
  work_out(binary, debug_file);
  if (cache.has_room()) cache.add(0, to_record());
  cache.save();
}

void FunctionMap::work_out(const ElfFile& binary, const ElfFile* debug_file) {
  const std::vector<ElfSymbol> symbols = code_symbols(binary, debug_file);
  std::vector<CodeSpan> spans = symbol_spans(symbols, aliases_);
  attach_cold_parts(symbols, spans);
  add_frame_spans(binary, spans);
  sort_in(spans, stub_spans(binary, symbols));
  // Where the local symbols are gone, so are those that would end a symbol without a size.
  if (has_symbol_table(debug_file != nullptr ? *debug_file : binary)) {
    close_open_spans(spans, sections_);
  }
  add_guessed_spans(binary, sections_, spans);
  close_open_spans(spans, sections_);
  spans_ = without_overlaps(spans);
}

// The rows are followed by their symbols, end to end. Of a row's own view only the size is used.
std::string FunctionMap::to_record() const {
  std::string symbols;
  for (const CodeSpan& span : spans_) symbols += span.symbol;
  for (const Alias& alias : aliases_) symbols += alias.symbol;
  std::string record;
  pack(record, spans_);
  pack(record, aliases_);
  return record + symbols;
}

void FunctionMap::read_record(std::string_view bytes) {
  Reader record("the cache", bytes);
  unpack(record, spans_);
  unpack(record, aliases_);
  cached_symbols_ = std::make_shared<std::string>(record.take(record.remaining()));
  Reader symbols("the cache", *cached_symbols_);
  for (CodeSpan& span : spans_) span.symbol = symbols.take(span.symbol.size());
  for (Alias& alias : aliases_) alias.symbol = symbols.take(alias.symbol.size());
}

std::vector<std::string_view> FunctionMap::aliases_at(uint64_t entry) const {
  std::vector<std::string_view> symbols;
  for (auto alias = std::ranges::lower_bound(aliases_, entry, {}, &Alias::entry);
       alias != aliases_.end() && alias->entry == entry; ++alias) {
    symbols.push_back(alias->symbol);
  }
  return symbols;
}

const CodeSpan* FunctionMap::find(uint64_t address) const { return row_holding(spans_, address); }

std::optional<AddressRange> FunctionMap::gap_around(uint64_t address) const {
  const AddressRange* section = range_holding(sections_, address);
  if (section == nullptr) return std::nullopt;
  AddressRange gap = *section;
  const auto after = std::ranges::upper_bound(spans_, address, {}, start_of);
  if (after != spans_.end()) gap.end = std::min(gap.end, after->code.start);
  if (after != spans_.begin()) gap.start = std::max(gap.start, after[-1].code.end);
  return gap;
}

}  // namespace tally

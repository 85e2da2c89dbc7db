#include "symbols/dwarf/types.h"

#include <algorithm>

#include "symbols/demangle.h"

namespace tally::dwarf {
namespace {

constexpr int deepest_type = 64;
// Of a member whose type is only declared. It reaches to the next.
constexpr uint64_t unknown_size = UINT64_MAX;
constexpr size_t most_members = 1 << 16;

bool is_record(uint16_t tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_pointer(uint16_t tag) {
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
         tag == DW_TAG_rvalue_reference_type;
}

bool is_alias(uint16_t tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
         tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

// Bounds and offsets may also be references or expressions, to be worked out at run time.
std::optional<uint64_t> constant_of(Value value) {
  const bool is_constant = value.form == DW_FORM_data1 || value.form == DW_FORM_data2 ||
                           value.form == DW_FORM_data4 || value.form == DW_FORM_data8 ||
                           value.form == DW_FORM_sdata || value.form == DW_FORM_udata ||
                           value.form == DW_FORM_implicit_const;
  return is_constant ? std::optional(value.number) : std::nullopt;
}

// Nothing for a virtual base.
std::optional<uint64_t> offset_of_member(const Unit& unit, const Entry& member) {
  const Value place = member[Attribute::member_location];
  if (!place) return member[Attribute::data_bit_offset].number / 8;
  if (place.form != DW_FORM_block) return constant_of(place);
  Reader expression = unit.block(place);
  if (expression.at_end() || expression.byte() != DW_OP_plus_uconst) return std::nullopt;
  return expression.unsigned_leb();
}

void narrow_to_bits(const Entry& entry, Type::Member& member) {
  const uint64_t bits = entry[Attribute::bit_size].number;
  uint64_t first = entry[Attribute::data_bit_offset].number % 8;
  // The older attribute counts from the top of a whole word.
  if (const Value from_top = entry[Attribute::bit_offset])
    first = entry[Attribute::byte_size].number * 8 - from_top.number - bits;
  member.offset += first / 8;
  member.size = (first % 8 + bits + 7) / 8;
}

void join_overlaps(Type& type) {
  static const Type mixed;
  std::ranges::stable_sort(type.members, {}, &Type::Member::offset);
  std::vector<Type::Member> joined;
  for (Type::Member& member : type.members) {
    if (member.size == unknown_size) {
      const auto next =
          std::ranges::upper_bound(type.members, member.offset, {}, &Type::Member::offset);
      const bool has_company =
          std::ranges::count(type.members, member.offset, &Type::Member::offset) > 1;
      member.size =
          has_company ? 1 : (next != type.members.end() ? next->offset : type.size) - member.offset;
      if (has_company && member.name == "(base)") continue;
    }
    if (member.offset > type.size || member.size > type.size - member.offset) continue;
    if (member.size == 0 && &member != &type.members.back()) continue;
    Type::Member* last = joined.empty() ? nullptr : &joined.back();
    if (last == nullptr || member.offset >= last->offset + last->size) {
      joined.push_back(std::move(member));
      continue;
    }
    constexpr size_t longest_name = 60;
    if (last->name.size() < longest_name) {
      last->name += "|" + member.name;
    } else if (!last->name.ends_with("|...")) {
      last->name += "|...";
    }
    last->type = &mixed;
    last->size = std::max(last->size, member.offset + member.size - last->offset);
  }
  type.members = std::move(joined);
}

std::optional<uint64_t> fixed_address(const Unit& unit, Value location) {
  if (location.form != DW_FORM_block) return std::nullopt;
  Reader expression = unit.block(location);
  const uint8_t operation = expression.at_end() ? 0 : expression.byte();
  uint64_t address = 0;
  if (operation == DW_OP_addr) address = expression.read<uint64_t>();
  if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index)
    address = unit.indexed_address(expression.unsigned_leb());
  return is_live(address) && expression.at_end() ? std::optional(address) : std::nullopt;
}

}  // namespace

const Type::Member* Type::member_around(uint64_t offset) const {
  const auto found = std::ranges::find_if(
      members, [&](const Member& each) { return offset - each.offset < each.size; });
  return found != members.end() ? &*found : nullptr;
}

Types::Types(const ElfFile& file, std::string binary_path)
    : info_(
          file, std::move(binary_path), [](const std::string&) {}, Detail::data) {}

Unit& Types::read(EntryPlace place, Entry& entry) {
  return info_.read_entry(place.unit, place.offset, place.is_in_supplement, entry);
}

EntryPlace Types::place_of(const Unit& unit, EntryPlace from, Value reference) {
  const Reference found = unit.reference(reference);
  if (!found) return {};
  return {from.unit, found.offset, from.is_in_supplement || found.file != &unit.file()};
}

EntryPlace Types::first_with(EntryPlace place, Attribute attribute, Entry& entry) {
  for (int step = 0; place && step < deepest_type; ++step) {
    const Unit& unit = read(place, entry);
    if (entry[attribute]) return place;
    place = place_of(unit, place, entry[Attribute::origin]);
  }
  return {};
}

std::string Types::name_of(EntryPlace place) {
  Entry entry;
  place = first_with(place, Attribute::name, entry);
  return place ? std::string(read(place, entry).string(entry[Attribute::name])) : "";
}

EntryPlace Types::type_of(EntryPlace place) {
  Entry entry;
  place = first_with(place, Attribute::type, entry);
  return place ? place_of(read(place, entry), place, entry[Attribute::type]) : place;
}

uint32_t Types::line_of(EntryPlace place) {
  Entry entry;
  return first_with(place, Attribute::line, entry)
             ? static_cast<uint32_t>(entry[Attribute::line].number)
             : 0;
}

std::string Types::qualifiers_of(EntryPlace place) {
  Entry entry;
  place = first_with(place, Attribute::name, entry);
  return place ? info_.qualifiers_of(place.unit, place.offset, place.is_in_supplement) : "";
}

std::vector<EntryPlace> Types::children_of(EntryPlace place) {
  Entry entry;
  Unit& unit = read(place, entry);
  std::vector<EntryPlace> children;
  if (!entry.has_children) return children;
  Reader cursor = unit.entries_from(place.offset);
  unit.read(cursor, entry);
  while (!cursor.at_end()) {
    unit.read(cursor, entry);
    if (entry.tag == 0) break;
    children.push_back({place.unit, entry.offset, place.is_in_supplement});
    unit.skip_children(cursor, entry);
  }
  return children;
}

void Types::index_unit(uint64_t offset) {
  Unit& unit = info_.open_unit(offset);
  Entry entry;
  for (Reader cursor = unit.entries_from(unit.root().offset); !cursor.at_end();) {
    unit.read(cursor, entry);
    if (entry.tag == DW_TAG_variable) {
      if (const auto address = fixed_address(unit, entry[Attribute::location]))
        variables_.try_emplace(*address, EntryPlace{offset, entry.offset});
    } else if (is_record(entry.tag) && entry[Attribute::byte_size] && entry[Attribute::name]) {
      constexpr size_t most_alike = 8;
      const size_t hash = std::hash<std::string_view>()(unit.string(entry[Attribute::name]));
      if (definitions_.count(hash) < most_alike)
        definitions_.emplace(hash, EntryPlace{offset, entry.offset});
    }
  }
}

void Types::index_units() {
  if (std::exchange(is_indexed_, true)) return;
  for (const uint64_t offset : info_.unit_offsets()) index_unit(offset);
}

// A compiler may describe a class only in the unit that has its first virtual function. In C, two
// units may give one name to different types.
EntryPlace Types::definition_of(EntryPlace declaration) {
  index_units();
  const std::string name = name_of(declaration);
  const std::string qualifiers = qualifiers_of(declaration);
  EntryPlace found;
  uint64_t size = 0;
  const auto [first, end] = definitions_.equal_range(std::hash<std::string_view>()(name));
  for (auto candidate = first; candidate != end; ++candidate) {
    const EntryPlace place = candidate->second;
    if (name_of(place) != name || qualifiers_of(place) != qualifiers) continue;
    Entry entry;
    read(place, entry);
    if (found && entry[Attribute::byte_size].number != size) return {};
    found = place;
    size = entry[Attribute::byte_size].number;
  }
  return found;
}

std::string Types::spelling_of(EntryPlace place, int depth) {
  if (!place) return "void";
  Entry entry;
  read(place, entry);
  if (entry[Attribute::name]) return shorten(qualifiers_of(place) + name_of(place));
  if (depth > deepest_type) return {};
  if (is_pointer(entry.tag))
    return spelling_of(type_of(place), depth + 1) + (entry.tag == DW_TAG_pointer_type ? "*" : "&");
  if (is_alias(entry.tag)) return spelling_of(type_of(place), depth + 1);
  return entry.tag == DW_TAG_subroutine_type ? "(function)" : "(unnamed)";
}

void Types::read_array(EntryPlace place, Type& type, int depth) {
  type.element = &at(type_of(place), depth + 1);
  type.size = type.element->size;
  std::string bounds;
  for (const EntryPlace child : children_of(place)) {
    Entry range;
    const Unit& unit = read(child, range);
    if (range.tag != DW_TAG_subrange_type) continue;
    const uint64_t usual_lowest = is_fortran(unit.root()[Attribute::language].number) ? 1 : 0;
    const auto highest = constant_of(range[Attribute::upper_bound]);
    const uint64_t lowest = constant_of(range[Attribute::lower_bound]).value_or(usual_lowest);
    const uint64_t count =
        constant_of(range[Attribute::count]).value_or(highest ? *highest + 1 - lowest : 0);
    if (__builtin_mul_overflow(type.size, count, &type.size)) type.size = 0;
    bounds += count != 0 ? fmt::format("[{}]", count) : "[]";
  }
  const std::string& inner = type.element->name;
  const size_t bare_size = type.element->without_arrays().name.size();
  type.name = inner.substr(0, bare_size) + bounds + inner.substr(bare_size);
}

void Types::read_members(EntryPlace place, Type& type, int depth) {
  for (const EntryPlace child : children_of(place)) {
    Entry entry;
    const Unit& unit = read(child, entry);
    const bool is_base = entry.tag == DW_TAG_inheritance;
    if ((entry.tag != DW_TAG_member && !is_base) || entry[Attribute::declaration]) continue;
    const auto offset = offset_of_member(unit, entry);
    if (!offset) continue;
    Type::Member member{std::string(unit.string(entry[Attribute::name])), nullptr, *offset, 0,
                        static_cast<uint32_t>(entry[Attribute::line].number)};
    member.type = &at(type_of(child), depth + 1);
    member.size = member.type->size;
    if (entry[Attribute::bit_size]) narrow_to_bits(entry, member);
    if (member.type->name.empty() && member.size == 0 && member.type->element == nullptr) {
      member.size = unknown_size;
      if (is_base) member.name = "(base)";
    }
    if (member.name.empty()) {
      for (Type::Member inner : member.type->members) {
        if (is_base) inner.line = 0;
        inner.offset += member.offset;
        type.members.push_back(std::move(inner));
      }
    } else if (member.size != 0 || member.type->element != nullptr) {
      type.members.push_back(std::move(member));
    }
    if (type.members.size() > most_members) fail("a type has too many members");
  }
  join_overlaps(type);
}

const Type& Types::at(EntryPlace place) { return at(place, 0); }

const Type& Types::at(EntryPlace place, int depth) {
  static const Type unknown;
  if (!place || depth > deepest_type) return unknown;
  // Only damage makes a type hold itself, which then finds this.
  const auto [known, is_new] = known_.try_emplace(place, &unknown);
  if (!is_new) return *known->second;
  Entry entry;
  read(place, entry);
  Type type{.size = constant_of(entry[Attribute::byte_size]).value_or(0)};
  if (is_alias(entry.tag)) {
    const Type& real = at(type_of(place), depth + 1);
    const bool lends_name = entry[Attribute::name] && real.element == nullptr &&
                            (real.members.empty() || real.name == "(unnamed)");
    if (!lends_name) return *(known->second = &real);
    type = real;
    type.name = spelling_of(place, depth);
  } else if (entry.tag == DW_TAG_array_type) {
    // One of Fortran's with a descriptor is elsewhere.
    if (!entry[Attribute::data_location]) read_array(place, type, depth);
  } else if (is_record(entry.tag) && entry[Attribute::declaration]) {
    return *(known->second = &at(definition_of(place), depth + 1));
  } else {
    type.name = spelling_of(place, depth);
    if (is_pointer(entry.tag)) {
      type.size = sizeof(uint64_t);
      type.pointee = type_of(place);
    } else if (is_record(entry.tag)) {
      type.path = info_.path_of(place.unit, place.offset, place.is_in_supplement);
      type.line = static_cast<uint32_t>(entry[Attribute::line].number);
      read_members(place, type, depth);
    }
  }
  return *(known->second = &types_.emplace_back(std::move(type)));
}

std::optional<Types::Variable> Types::variable_around(uint64_t address) {
  index_units();
  auto found = variables_.upper_bound(address);
  if (found == variables_.begin()) return std::nullopt;
  const auto [start, place] = *--found;
  Variable variable = variable_at(place);
  if (address != start && address - start >= variable.type->size) return std::nullopt;
  variable.address = start;
  return variable;
}

Types::Variable Types::variable_at(EntryPlace place) {
  Variable variable{&at(type_of(place)), name_of(place)};
  variable.line = line_of(place);
  Entry entry;
  if (const EntryPlace with_file = first_with(place, Attribute::file, entry))
    variable.path = info_.path_of(with_file.unit, with_file.offset, with_file.is_in_supplement);
  return variable;
}

}  // namespace tally::dwarf

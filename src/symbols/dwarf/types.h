#pragma once

// The layout of types, as far as telling members apart needs it.

#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/dwarf/debug_info.h"

namespace tally::dwarf {

// Where an entry is, in a form that outlasts the reading of its unit.
struct EntryPlace {
  uint64_t unit = 0;  // that it was reached from
  uint64_t offset = 0;
  bool is_in_supplement = false;

  explicit operator bool() const { return offset != 0; }
  auto operator<=>(const EntryPlace&) const = default;
};

struct Type {
  struct Member {
    std::string name;
    const Type* type = nullptr;
    uint64_t offset = 0;
    uint64_t size = 0;  // 0 for a flexible array
    uint32_t line = 0;
  };

  std::string name;
  uint64_t size = 0;              // 0 if unknown
  const Type* element = nullptr;  // of an array
  EntryPlace pointee;             // none for void
  // Sorted and disjoint, with those of its bases. Members that share a byte are joined as "a|b".
  std::vector<Member> members;
  std::string path;
  uint32_t line = 0;

  const Type& without_arrays() const {
    return element != nullptr ? element->without_arrays() : *this;
  }
  // Null in a hole.
  const Member* member_around(uint64_t offset) const;
  bool is_flexible() const { return !members.empty() && members.back().size == 0; }
};

// Everything that it returns lasts as long as it does. Damage throws.
class Types {
public:
  Types(const ElfFile& file, std::string binary_path);

  // It looks through typedefs and qualifiers.
  const Type& at(EntryPlace place);

  struct Variable {
    const Type* type = nullptr;
    std::string name;
    uint64_t address = 0;
    std::string path;
    uint32_t line = 0;
  };
  // The global or static one that holds this address.
  std::optional<Variable> variable_around(uint64_t address);
  // Of any storage, and so without its address.
  Variable variable_at(EntryPlace place);

  // The unit lasts until the next call of any function here.
  Unit& read(EntryPlace place, Entry& entry);
  static EntryPlace place_of(const Unit& unit, EntryPlace from, Value reference);
  // Of the entry, or else of the first that has it on the way to its declaration.
  std::string name_of(EntryPlace place);
  EntryPlace type_of(EntryPlace place);
  uint32_t line_of(EntryPlace place);
  // Such as "outer::Class::".
  std::string qualifiers_of(EntryPlace place);
  std::vector<EntryPlace> children_of(EntryPlace place);
  DebugInfo& debug_info() { return info_; }

private:
  void index_units();
  void index_unit(uint64_t offset);
  EntryPlace first_with(EntryPlace place, Attribute attribute, Entry& entry);
  const Type& at(EntryPlace place, int depth);
  std::string spelling_of(EntryPlace place, int depth);
  void read_array(EntryPlace place, Type& type, int depth);
  void read_members(EntryPlace place, Type& type, int depth);
  EntryPlace definition_of(EntryPlace declaration);

  DebugInfo info_;
  std::map<EntryPlace, const Type*> known_;
  std::deque<Type> types_;
  bool is_indexed_ = false;
  std::map<uint64_t, EntryPlace> variables_;                 // by address
  std::unordered_multimap<size_t, EntryPlace> definitions_;  // by a hash of the bare name
};

}  // namespace tally::dwarf

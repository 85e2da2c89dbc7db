#include "collect/count/data/block_types.h"

#include <algorithm>

#include "processor/operations.h"
#include "x86/decoder.h"

namespace tally {
namespace {

using dwarf::EntryPlace;
using dwarf::Storage;
using dwarf::Type;
using x86::Reg;

// Follows a call's result through the moves that come after it, and offers each pointer that the
// debug information places where the result then is.
class ResultTracker {
public:
  ResultTracker(const ElfFile& binary, dwarf::Types& types, dwarf::Locals& locals, uint64_t size)
      : binary_(binary), types_(types), locals_(locals), size_(size) {}

  BlockType follow(uint64_t call) {
    scopes_ = &locals_.scopes_around(call);
    if (scopes_->empty() || !decode_at(call)) return {};
    const uint64_t entry = scopes_->front().code.front().start;
    has_frame_pointer_ =
        processor::prologue_of(binary_.bytes_at(entry)) != processor::Prologue::frameless;
    if (!is_call()) {
      offer_returned();
      return best_;
    }
    constexpr int most_instructions = 48;
    uint64_t next = now_.end();
    for (int step = 0; step < most_instructions && holders_ != 0; ++step) {
      if (!scopes_->front().contains(next) || !decode_at(next)) break;
      offer_registers();
      if (now_->flow == x86::Flow::ret && holds(x86::rax)) offer_returned();
      const bool is_jump = now_->flow == x86::Flow::jump;
      if (now_->flow != x86::Flow::next && now_->flow != x86::Flow::branch && !is_jump) break;
      // The way on which the result is not null.
      const bool is_taken = is_jump || (now_->flow == x86::Flow::branch &&
                                        now_.condition() == x86::Condition::not_equal);
      next = is_taken ? now_.branch_target() : now_.end();
      follow_move();
    }
    return best_;
  }

private:
  // A variable, or a member of one.
  struct Named {
    const Type* type = nullptr;
    std::string name;
  };

  bool decode_at(uint64_t address) {
    const std::string_view code = binary_.bytes_at(address);
    now_ = {&shape_, reinterpret_cast<const uint8_t*>(code.data()), address};
    return !code.empty() && x86::decode(now_.bytes, code.size(), shape_) == x86::Decoded::ok;
  }
  bool is_call() const {
    return now_->flow == x86::Flow::call || now_->flow == x86::Flow::indirect_call;
  }
  bool holds(Reg reg) const { return (holders_ & x86::bit(reg)) != 0; }

  static Reg register_of(const Storage& storage) {
    constexpr Reg first_eight[] = {x86::rax, x86::rdx, x86::rcx, x86::rbx,
                                   x86::rsi, x86::rdi, x86::rbp, x86::rsp};
    if (storage.reg < std::size(first_eight)) return first_eight[storage.reg];
    return storage.reg <= x86::r15 ? static_cast<Reg>(storage.reg) : x86::no_register;
  }

  void for_each_variable(auto visit) {
    for (const dwarf::Locals::Scope& scope : *scopes_) {
      // That of a pointer often begins just after its first value is stored.
      if (!scope.contains(now_.address) && !scope.contains(now_.end())) continue;
      for (const EntryPlace variable : scope.variables) visit(variable);
    }
  }
  Named named(EntryPlace variable) {
    return {&types_.at(types_.type_of(variable)), types_.name_of(variable)};
  }

  void offer(const Named& pointer) {
    if (pointer.type == nullptr || !pointer.type->pointee) return;
    const Type& type = types_.at(pointer.type->pointee).without_arrays();
    // Bytes may be anything.
    if (type.size <= 1 || type.size > size_ || (size_ % type.size != 0 && !type.is_flexible()))
      return;
    if (best_.type == nullptr || type.size > best_.type->size) best_ = {&type, "", true};
    const bool is_telling = pointer.name != "this" && !pointer.name.starts_with('_');
    if (best_.pointer.empty() && type.size == best_.type->size && is_telling)
      best_.pointer = pointer.name;
  }

  void offer_returned() { offer({&types_.at(types_.type_of(scopes_->front().place))}); }

  void offer_registers() {
    for_each_variable([&](EntryPlace variable) {
      const Storage storage = locals_.storage_of(variable, now_.address);
      if (storage.kind == Storage::Kind::in_register && holds(register_of(storage)))
        offer(named(variable));
    });
  }

  static Named part_of(Named whole, uint64_t offset) {
    while (whole.type != nullptr && !whole.type->pointee) {
      if (const Type* element = whole.type->element; element != nullptr && element->size != 0) {
        whole.type = element;
        offset %= element->size;
        continue;
      }
      const Type::Member* member = whole.type->member_around(offset);
      if (member == nullptr) return {};
      offset -= member->offset;
      whole = {member->type, member->name};
    }
    return offset == 0 ? whole : Named{};
  }

  Named pointed_at(const Named& pointer, uint64_t offset) {
    if (pointer.type == nullptr || !pointer.type->pointee) return {};
    return part_of({&types_.at(pointer.type->pointee)}, offset);
  }

  // The pointer in memory that the instruction reads or writes.
  Named operand() {
    const x86::Mem place = now_.address_of(now_->operand);
    if (place.index != x86::no_register || place.segment != x86::Segment::none) return {};
    const auto offset = static_cast<uint64_t>(place.displacement);
    if (place.base == x86::rip || place.base == x86::no_register) {
      const auto global = types_.variable_around(offset);
      return global ? part_of({global->type, global->name}, offset - global->address) : Named{};
    }
    Named found = pointed_at(loaded_[place.base], offset);
    for_each_variable([&](EntryPlace variable) {
      if (found.type != nullptr) return;
      Storage storage = locals_.storage_of(variable, now_.address);
      if (storage.kind == Storage::Kind::unknown)
        storage = locals_.storage_of(variable, now_.end());
      Reg base = register_of(storage);
      if (storage.kind == Storage::Kind::from_frame) {
        constexpr int64_t saved_words = 16;
        base = has_frame_pointer_ ? x86::rbp : x86::no_register;
        storage.offset += saved_words;
      }
      if (storage.kind == Storage::Kind::unknown || base != place.base) return;
      if (storage.kind == Storage::Kind::in_register) {
        found = pointed_at(named(variable), offset);
      } else if (const Named whole = named(variable); offset - storage.offset < whole.type->size) {
        found = part_of(whole, offset - storage.offset);
      }
    });
    return found;
  }

  void follow_move() {
    constexpr uint8_t store = 0x89;
    constexpr uint8_t load = 0x8b;
    const bool is_move =
        now_->is_wide && now_->modrm_offset == 2 && (now_->opcode == store || now_->opcode == load);
    Reg to = x86::no_register;
    bool is_result = false;
    Named loaded;
    if (is_move) {
      const uint8_t prefix = now_.bytes[0];
      const uint8_t modrm = now_.bytes[2];
      const auto reg = static_cast<Reg>((modrm >> 3 & 7) | (prefix & 4) << 1);
      const auto other = static_cast<Reg>((modrm & 7) | (prefix & 1) << 3);
      if (now_->access_count == 0) {
        to = now_->opcode == load ? reg : other;
        is_result = holds(now_->opcode == load ? other : reg);
      } else if (now_->opcode == load) {
        to = reg;
        loaded = operand();
      } else if (holds(reg)) {
        offer(operand());
      }
    }
    holders_ &= ~now_->written_registers;
    for (size_t reg = 0; reg < std::size(loaded_); ++reg) {
      if ((now_->written_registers & x86::bit(static_cast<Reg>(reg))) != 0) loaded_[reg] = {};
    }
    if (to != x86::no_register) loaded_[to] = loaded;
    if (is_result) holders_ |= x86::bit(to);
  }

  const ElfFile& binary_;
  dwarf::Types& types_;
  dwarf::Locals& locals_;
  const uint64_t size_;
  const std::vector<dwarf::Locals::Scope>* scopes_ = nullptr;
  bool has_frame_pointer_ = false;

  x86::Instruction shape_;
  x86::PlacedInstruction now_;
  x86::RegisterSet holders_ = x86::bit(x86::rax);
  Named loaded_[16];  // the pointer that each register has been loaded from
  BlockType best_;
};

}  // namespace

const Type* BlockTypes::rust_element_of(EntryPlace function) {
  constexpr std::string_view makers[] = {
      "new",      "from_elem", "with_capacity", "with_capacity_in", "push",
      "push_mut", "grow_one",  "reserve",       "reserve_exact"};
  constexpr std::string_view owners[] = {"alloc::vec::", "alloc::raw_vec::RawVec<",
                                         "alloc::boxed::"};
  const std::string name = types_.name_of(function);
  if (std::ranges::count(makers, name.substr(0, name.find('<'))) == 0) return nullptr;
  const std::string scope = types_.qualifiers_of(function);
  if (std::ranges::none_of(owners, [&](auto owner) { return scope.starts_with(owner); }))
    return nullptr;
  constexpr int longest_origin_chain = 4;
  for (int step = 0; function && step < longest_origin_chain; ++step) {
    dwarf::Entry entry;
    for (const EntryPlace child : types_.children_of(function)) {
      types_.read(child, entry);
      if (entry.tag == DW_TAG_template_type_parameter && types_.name_of(child) == "T")
        return &types_.at(types_.type_of(child));
    }
    const dwarf::Unit& unit = types_.read(function, entry);
    function = dwarf::Types::place_of(unit, function, entry[dwarf::Attribute::origin]);
  }
  return nullptr;
}

std::pair<const Type*, bool> BlockTypes::of_container(uint64_t call) {
  for (const dwarf::Locals::Scope& scope : locals_.scopes_around(call)) {
    if (!scope.is_function || !scope.contains(call)) continue;
    if (const Type* element = rust_element_of(scope.place)) return {element, true};
    if (types_.name_of(scope.place) != "allocate") continue;
    if (const EntryPlace element = types_.at(types_.type_of(scope.place)).pointee)
      return {&types_.at(element), false};
  }
  return {};
}

std::string BlockTypes::container_at(uint64_t call, const Type& element) {
  std::vector<EntryPlace> variables;  // of the function that the next inlined call is in
  for (const dwarf::Locals::Scope& scope : locals_.scopes_around(call)) {
    if (!scope.contains(call)) continue;
    if (scope.is_function) {
      std::erase_if(variables, [&](EntryPlace variable) {
        const std::string& type = types_.at(types_.type_of(variable)).name;
        return types_.line_of(variable) != scope.call_line ||
               type.find("<" + element.name) == type.npos;
      });
      if (!variables.empty()) return variables.size() == 1 ? types_.name_of(variables[0]) : "";
    }
    for (const EntryPlace variable : scope.variables) {
      dwarf::Entry entry;
      types_.read(variable, entry);
      if (entry.tag == DW_TAG_variable) variables.push_back(variable);
    }
  }
  return {};
}

BlockType BlockTypes::of_result(uint64_t call, uint64_t size) {
  return ResultTracker(binary_, types_, locals_, size).follow(call);
}

}  // namespace tally
